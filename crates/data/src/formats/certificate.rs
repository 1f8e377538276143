//! Reading and writing a certificate as a NumPy `.npz` archive. `docs/certificates.md` specifies the layout.

use std::io::{Seek, Write};
use std::path::Path;

use npyz::AutoSerialize;
use tightcut_linalg::{Csr, MultiVector};
use tightcut_model::certificate::Certificate;
use tightcut_model::error::Result;
use tightcut_model::graph::Order;
use tightcut_model::graph_settings::{GraphSettings, Kernel};
use tightcut_model::recipe::Recipe;
use tightcut_proof::dual::{Dual, RelaxationKind};
use tightcut_proof::objective::Objective;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::numpy::{Archive, write_array};
use super::output::Output;
use super::source::Source;
use super::text::quote_text;

/// The version of the layout that is written. All versions from 1 up to this one can be read.
const FORMAT_VERSION: i64 = 2;

/// Writes a certificate as an `.npz` archive.
///
/// # Errors
///
/// [`Error::Io`](tightcut_model::error::Error::Io) if writing fails.
pub fn write_certificate(output: &Output, certificate: &Certificate) -> Result<()> {
    output.write_seekable(|file| {
        let mut writer = CertificateWriter { zip: ZipWriter::new(file) };
        writer.write_certificate(certificate)?;
        writer.zip.finish()?.flush()
    })
}

/// Writes the arrays of a certificate.
struct CertificateWriter<W: Write + Seek> {
    /// The archive.
    zip: ZipWriter<W>,
}

impl<W: Write + Seek> CertificateWriter<W> {
    fn write_certificate(&mut self, certificate: &Certificate) -> std::io::Result<()> {
        let dual = &certificate.dual;
        self.write_scalar("version", FORMAT_VERSION)?;
        self.write_scalar("k", certificate.k as i64)?;
        self.write_scalar("bound", certificate.bound)?;
        self.write_vector("objective", certificate.objective.to_string().as_bytes())?;
        self.write_vector("form", dual.relaxation.to_string().as_bytes())?;
        if let Some(order) = certificate.order {
            self.write_vector("order", order.to_string().as_bytes())?;
        }
        if let Some(recipe) = &certificate.recipe {
            self.write_vector("recipe", &serde_json::to_vec(recipe)?)?;
            if let Some(vertex_weights) = &recipe.sizes {
                self.write_vector("sizes", vertex_weights)?;
            }
        }
        if let Some(fingerprint) = certificate.fingerprint {
            self.write_vector("fingerprint", &fingerprint.to_le_bytes())?;
        }
        self.write_vector("self_shares", &dual.laplacian_coefficients)?;
        self.write_csr("anchor_shares", &dual.flow_coefficients)?;
        self.write_csr("anchors", &dual.anchors)?;
        self.write_csr("multipliers", &dual.anchor_multipliers)?;
        if let Some(limits) = &certificate.limits {
            let [lower_multipliers, upper_multipliers] = &dual.limit_multipliers;
            self.write_vector("size_limits", limits)?;
            self.write_vector("lower_multipliers", lower_multipliers)?;
            self.write_vector("upper_multipliers", upper_multipliers)?;
        }
        if let Some(resolution) = certificate.resolution {
            self.write_scalar("resolution", resolution)?;
        }
        if certificate.counts_self_loops {
            self.write_scalar("self_loops", 1i64)?;
        }
        if dual.mass_variance_multiplier != 0.0 {
            self.write_scalar("spread_multiplier", dual.mass_variance_multiplier)?;
        }
        if !dual.assignment_multipliers.is_empty() {
            self.write_vector("diagonal", &dual.assignment_multipliers)?;
        }
        if !dual.half_mass_multipliers.is_empty() {
            self.write_vector("half_multipliers", &dual.half_mass_multipliers)?;
        }
        if let Some(vectors) = &certificate.eigenvectors {
            let values = (0..vectors.row_count()).flat_map(|row| vectors.row(row)).copied();
            self.write_array("vectors", &[vectors.row_count(), vectors.column_count()], values)?;
        }
        Ok(())
    }

    fn write_array<T: AutoSerialize>(
        &mut self,
        name: &str,
        shape: &[usize],
        values: impl IntoIterator<Item = T>,
    ) -> std::io::Result<()> {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        self.zip.start_file(format!("{name}.npy"), options)?;
        write_array(&mut self.zip, shape, values)
    }

    fn write_scalar<T: AutoSerialize>(&mut self, name: &str, value: T) -> std::io::Result<()> {
        self.write_array(name, &[], [value])
    }

    fn write_vector<T: AutoSerialize + Copy>(&mut self, name: &str, values: &[T]) -> std::io::Result<()> {
        self.write_array(name, &[values.len()], values.iter().copied())
    }

    /// Writes the arrays `{name}_indptr`, `{name}_indices` and `{name}_data`.
    fn write_csr<T: AutoSerialize + Copy>(&mut self, name: &str, matrix: &Csr<T>) -> std::io::Result<()> {
        let offsets = matrix.offsets.iter().map(|&offset| i64::from(offset));
        self.write_array(&format!("{name}_indptr"), &[matrix.offsets.len()], offsets)?;
        let columns = matrix.columns.iter().map(|&column| column as i32);
        self.write_array(&format!("{name}_indices"), &[matrix.nonzero_count()], columns)?;
        self.write_vector(&format!("{name}_data"), &matrix.values)
    }
}

/// Reads a certificate. It does not check the claimed bound; `tightcut::verify` does.
///
/// # Errors
///
/// [`Error::Io`](tightcut_model::error::Error::Io) if the file cannot be read.
/// [`Error::Format`](tightcut_model::error::Error::Format) if it is damaged, or requires a later version of tightcut.
pub fn read_certificate(path: impl AsRef<Path>) -> Result<Certificate> {
    let source = Source::open(path.as_ref())?;
    CertificateReader { source: &source, archive: Archive::new(&source)? }.read_certificate()
}

/// Reads the arrays of a certificate.
struct CertificateReader<'a> {
    /// The file.
    source: &'a Source,
    /// The archive in that file.
    archive: Archive<'a>,
}

impl CertificateReader<'_> {
    fn read_certificate(&mut self) -> Result<Certificate> {
        let version = self.read_version()?;
        let k = self.read_scalar("k")?;
        let bound = self.read_scalar("bound")?;
        if k.fract() != 0.0 || k < 1.0 {
            return Err(self
                .source
                .file_error(format!("the file is damaged: invalid k {k}: expected a positive integer")));
        }
        let resolution = self.read_scalar_or_zero("resolution")?;
        let spread_multiplier = self.read_scalar_or_zero("spread_multiplier")?;
        let counts_self_loops = self.read_scalar_or_zero("self_loops")? != 0.0;
        let objective = self.read_objective()?;
        let form = self.read_form()?;
        let mut order = self.read_order()?;
        let mut recipe = self.read_recipe()?;
        // Version 1 stores neither of these, and implies fixed values.
        if version == 1 {
            order = Some(Order::Appearance);
            let settings = GraphSettings { kernel: Kernel::Gaussian, ..Default::default() };
            recipe.insert(Recipe::new(None, settings, None)).densifies = true;
        }
        let fingerprint_bytes = self.read_optional_bytes("fingerprint")?;
        let fingerprint = fingerprint_bytes.and_then(|bytes| bytes.try_into().ok()).map(u64::from_le_bytes);
        if let Some(recipe) = &mut recipe {
            recipe.sizes = self.read_optional_vector("sizes")?;
        }
        let size_limits = self.read_optional_vector("size_limits")?;
        let lower_multipliers = self.read_optional_vector("lower_multipliers")?;
        let upper_multipliers = self.read_optional_vector("upper_multipliers")?;
        let (limits, limit_multipliers) = match (size_limits.as_deref(), lower_multipliers, upper_multipliers) {
            (None, None, None) => Default::default(),
            (Some(&[min, max]), Some(lower), Some(upper)) => (Some([min, max]), [lower, upper]),
            _ => {
                let reason = "the file is damaged: size_limits needs two numbers and both arrays of multipliers";
                return Err(self.source.file_error(reason));
            }
        };
        let dual = Dual {
            relaxation: form,
            assignment_multipliers: self.read_optional_vector("diagonal")?.unwrap_or_default(),
            half_mass_multipliers: self.read_optional_vector("half_multipliers")?.unwrap_or_default(),
            laplacian_coefficients: self.archive.read_numbers("self_shares", |value| value as f32)?,
            flow_coefficients: self.archive.read_csr("anchor_shares_", |value| value as f32)?,
            anchors: self.archive.read_csr("anchors_", |value| value)?,
            anchor_multipliers: self.archive.read_csr("multipliers_", |value| value)?,
            limit_multipliers,
            mass_variance_multiplier: spread_multiplier,
        };
        Ok(Certificate {
            k: k as usize,
            objective,
            bound,
            resolution: (objective == Objective::Modularity || resolution != 0.0).then_some(resolution),
            order,
            recipe,
            counts_self_loops,
            fingerprint,
            dual,
            limits,
            eigenvectors: self.read_eigenvectors()?,
        })
    }

    fn read_version(&mut self) -> Result<i64> {
        let version = self.read_scalar("version")?;
        (1..=FORMAT_VERSION).find(|&supported| supported as f64 == version).ok_or_else(|| {
            self.source.file_error(format!(
                "the certificate has version {version}, but this tightcut reads 1 to {FORMAT_VERSION}; upgrade it"
            ))
        })
    }

    /// Reads the objective, which defaults to NCut.
    fn read_objective(&mut self) -> Result<Objective> {
        let Some(name) = self.read_optional_bytes("objective")? else { return Ok(Objective::Ncut) };
        match String::from_utf8_lossy(&name).parse() {
            Ok(objective) if objective != Objective::Auto => Ok(objective),
            _ => Err(self.source.file_error("the file is damaged: its objective is unknown")),
        }
    }

    /// Reads the name of the relaxation, which defaults to the ratio sum.
    fn read_form(&mut self) -> Result<RelaxationKind> {
        let Some(name) = self.read_optional_bytes("form")? else { return Ok(RelaxationKind::RatioSum) };
        String::from_utf8_lossy(&name).parse().map_err(|_| {
            self.source.file_error(format!("this tightcut does not know the form {}; upgrade it", quote_text(&name)))
        })
    }

    fn read_order(&mut self) -> Result<Option<Order>> {
        let Some(name) = self.read_optional_bytes("order")? else { return Ok(None) };
        let order = String::from_utf8_lossy(&name).parse();
        order.map(Some).map_err(|_| self.source.file_error("the file is damaged: its order is unknown"))
    }

    fn read_recipe(&mut self) -> Result<Option<Recipe>> {
        let Some(json) = self.read_optional_bytes("recipe")? else { return Ok(None) };
        let recipe = serde_json::from_slice(&json).map_err(|error| {
            self.source.file_error(format!("the recipe is damaged, or is from a later tightcut: {error}"))
        })?;
        Ok(Some(recipe))
    }

    fn read_eigenvectors(&mut self) -> Result<Option<MultiVector<f32>>> {
        if !self.archive.contains("vectors") {
            return Ok(None);
        }
        self.archive.read_array("vectors", |array| {
            let shape = array.shape.clone();
            let values = array.read_row_major(|value| value as f32)?;
            match shape[..] {
                [row_count, column_count] if !values.is_empty() => {
                    Ok(Some(MultiVector::from_fn(row_count, column_count, |row, column| {
                        values[row * column_count + column]
                    })))
                }
                _ => Err("expected a non-empty matrix".into()),
            }
        })
    }

    fn read_scalar(&mut self, name: &str) -> Result<f64> {
        self.archive.read_array(name, |array| match array.read_numbers(|value| value)?[..] {
            [value] => Ok(value),
            _ => Err("expected exactly one number".into()),
        })
    }

    fn read_scalar_or_zero(&mut self, name: &str) -> Result<f64> {
        if self.archive.contains(name) { self.read_scalar(name) } else { Ok(0.0) }
    }

    fn read_optional_bytes(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        self.archive.contains(name).then(|| self.archive.read_numbers(name, |value| value as u8)).transpose()
    }

    fn read_optional_vector(&mut self, name: &str) -> Result<Option<Vec<f64>>> {
        self.archive.contains(name).then(|| self.archive.read_numbers(name, |value| value)).transpose()
    }
}
