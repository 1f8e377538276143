//! NumPy's `.npy` arrays and `.npz` archives.

use std::io::{Cursor, Read, Write};

use npyz::{DType, Deserialize, NpyFile, Order, TypeChar, WriterBuilder};
use tightcut_linalg::Csr;
use tightcut_model::error::Result;

use super::number::parse_number;
use super::source::{MAX_COMPRESSION_RATIO, Source, decompress};
use crate::points::Points;

/// Number of bytes before the header in version 1 of the format: the magic number, the version and the header's length.
const PREFIX_LENGTH: usize = 10;
/// Number of opening brackets in the header of a plain array: one for the dictionary and one for the shape.
const MAX_HEADER_BRACKETS: usize = 2;
/// Maximum product of all numbers in a header, which is an upper bound on the array's number of elements.
const MAX_HEADER_PRODUCT: f64 = 1e15;

/// The result of an operation on one array. The error is a reason, to which the caller adds the file name.
pub(super) type ArrayResult<T> = std::result::Result<T, String>;

/// An `.npy` array whose data is at least as long as its header declares.
pub(super) struct Array<'a> {
    /// The parsed header and the unread data.
    file: NpyFile<&'a [u8]>,
    /// The kind of the dtype, such as `f` in `<f8`.
    type_char: TypeChar,
    /// The size field of the dtype, such as 8 in `<f8`. For numbers it is in bytes.
    type_size: u64,
    /// The length of each axis.
    pub shape: Vec<usize>,
}

/// Returns the text of the header at the start of `bytes`.
fn get_header(bytes: &[u8]) -> Option<&[u8]> {
    match bytes {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, length_low, length_high, rest @ ..]
        | [0x93, b'N', b'U', b'M', b'P', b'Y', 2 | 3, _, length_low, length_high, 0, 0, rest @ ..] => {
            rest.get(..usize::from(u16::from_le_bytes([*length_low, *length_high])))
        }
        _ => None,
    }
}

/// Limits the nesting depth and the numbers of `header`. This must precede `npyz`'s parser, which recurses on brackets
/// and multiplies the numbers.
fn validate_header(header: &[u8]) -> ArrayResult<()> {
    let bracket_count = header.iter().filter(|byte| b"([{".contains(byte)).count();
    if bracket_count > MAX_HEADER_BRACKETS || header.iter().any(|byte| b"+-".contains(byte)) {
        return Err("it is not a plain array of numbers; save one with a numeric dtype".into());
    }
    if memchr::memmem::find(header, b"'|O'").is_some() {
        return Err("it contains pickled Python objects; save array.astype(str) or array.astype(float)".into());
    }
    let digit_runs = header.split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let product: f64 = digit_runs.map(|digits| parse_number(digits).unwrap_or(0.0).max(1.0)).product();
    if product > MAX_HEADER_PRODUCT {
        return Err("its header declares a size above the supported limit".into());
    }
    Ok(())
}

impl<'a> Array<'a> {
    /// Parses and validates the header of the `.npy` file `bytes`.
    pub fn new(bytes: &'a [u8]) -> ArrayResult<Self> {
        let header = get_header(bytes).ok_or("its NumPy header is missing or incomplete")?;
        validate_header(header)?;
        let file = NpyFile::new(bytes)
            .map_err(|error| format!("its NumPy header is damaged: {}", error.to_string().replace('\n', " ")))?;
        let DType::Plain(dtype) = file.dtype() else {
            return Err("it contains records; save a plain numeric array".into());
        };
        let data_length = file.len() as f64 * dtype.num_bytes().unwrap_or(0) as f64;
        if data_length > (bytes.len() - header.len() - PREFIX_LENGTH) as f64 {
            return Err(format!(
                "its header promises {data_length} bytes, but it has {}; the file may be truncated",
                bytes.len()
            ));
        }
        Ok(Self {
            shape: file.shape().iter().map(|&length| length as usize).collect(),
            type_char: dtype.type_char(),
            type_size: dtype.size_field(),
            file,
        })
    }

    /// Deserializes each element as `S` and applies `convert`, in storage order.
    fn map_elements<S: Deserialize, T>(self, convert: impl Fn(S) -> T) -> ArrayResult<Vec<T>> {
        let mut values = Vec::with_capacity(self.file.len() as usize);
        for element in self.file.data::<S>().map_err(|error| error.to_string())? {
            values.push(convert(element.map_err(|error| error.to_string())?));
        }
        Ok(values)
    }

    /// Reads each element as an `f64` and applies `convert`, in storage order. Integers above 2⁵³ are rounded.
    pub fn read_numbers<T>(self, convert: impl Fn(f64) -> T) -> ArrayResult<Vec<T>> {
        match (self.type_char, self.type_size) {
            (TypeChar::Float, 8) => self.map_elements(convert),
            (TypeChar::Float, 4) => self.map_elements(|value: f32| convert(value.into())),
            (TypeChar::Float, 2) => self.map_elements(|value: npyz::half::f16| convert(value.into())),
            (TypeChar::Int, 8) => self.map_elements(|value: i64| convert(value as f64)),
            (TypeChar::Int, 4) => self.map_elements(|value: i32| convert(value.into())),
            (TypeChar::Int, 2) => self.map_elements(|value: i16| convert(value.into())),
            (TypeChar::Int, 1) => self.map_elements(|value: i8| convert(value.into())),
            (TypeChar::Uint, 8) => self.map_elements(|value: u64| convert(value as f64)),
            (TypeChar::Uint, 4) => self.map_elements(|value: u32| convert(value.into())),
            (TypeChar::Uint, 2) => self.map_elements(|value: u16| convert(value.into())),
            (TypeChar::Uint, 1) => self.map_elements(|value: u8| convert(value.into())),
            (TypeChar::Bool, 1) => self.map_elements(|value: bool| convert(u8::from(value).into())),
            (type_char, type_size) => Err(format!(
                "invalid dtype {}{type_size}: expected real numbers; save it as float64",
                type_char.to_str()
            )),
        }
    }

    /// Like [`Self::read_numbers`], but in row-major order regardless of the storage order.
    pub fn read_row_major<T: Copy>(self, convert: impl Fn(f64) -> T) -> ArrayResult<Vec<T>> {
        let is_column_major = self.file.order() == Order::Fortran && self.shape.len() > 1;
        let shape = self.shape.clone();
        let values = self.read_numbers(convert)?;
        if !is_column_major || values.is_empty() {
            return Ok(values);
        }
        // The storage offsets of the first row's elements. In column-major order, the first axis varies fastest.
        let mut offsets = vec![0];
        let mut stride = shape[0];
        for &length in &shape[1..] {
            offsets = offsets.iter().flat_map(|offset| (0..length).map(move |index| offset + index * stride)).collect();
            stride *= length;
        }
        let indices = (0..shape[0]).flat_map(|row| offsets.iter().map(move |offset| offset + row));
        Ok(indices.map(|index| values[index]).collect())
    }

    /// Reads each element as text, in storage order. Integers are converted exactly.
    pub fn read_texts(self) -> ArrayResult<Vec<Vec<u8>>> {
        match (self.type_char, self.type_size) {
            (TypeChar::ByteStr, 1..) => self.map_elements(|bytes: Vec<u8>| bytes),
            (TypeChar::UnicodeStr, 1..) => self.map_elements(String::into_bytes),
            (TypeChar::Int, 8) => self.map_elements(|value: i64| value.to_string().into_bytes()),
            (TypeChar::Uint, 8) => self.map_elements(|value: u64| value.to_string().into_bytes()),
            _ => self.read_numbers(|value| value.to_string().into_bytes()),
        }
    }

    /// Reads one point for each index of the first axis. The other axes, such as those of an image, are flattened.
    pub fn read_points(self) -> ArrayResult<Points> {
        let dimension = self.shape.iter().skip(1).product();
        let points = match (self.type_char, self.type_size) {
            // `f32` represents these types exactly, in half the memory.
            (TypeChar::Float, 4) | (_, 1 | 2) => {
                Points::from_f32(self.read_row_major(|value| value as f32)?, dimension)
            }
            _ => Points::new(self.read_row_major(|value| value)?, dimension),
        };
        points.map_err(|error| error.to_string())
    }
}

/// Reads an `.npy` file as points.
pub(super) fn read_points(source: Source) -> Result<Points> {
    Array::new(&source.bytes).and_then(Array::read_points).map_err(|reason| source.file_error(reason))
}

/// An `.npz` archive.
pub(super) struct Archive<'a> {
    /// The file.
    source: &'a Source,
    /// The ZIP reader over the file's contents.
    zip: zip::ZipArchive<Cursor<&'a [u8]>>,
}

impl<'a> Archive<'a> {
    pub fn new(source: &'a Source) -> Result<Self> {
        let zip = zip::ZipArchive::new(Cursor::new(&source.bytes[..]))
            .map_err(|error| source.file_error(format!("the file is damaged, or is not an .npz archive: {error}")))?;
        Ok(Self { source, zip })
    }

    /// Returns the names of all arrays.
    pub fn list_names(&self) -> Vec<String> {
        self.zip.file_names().filter_map(|name| Some(name.ok()?.strip_suffix(".npy")?.to_owned())).collect()
    }

    /// Whether there is an array called `name`.
    pub fn contains(&self, name: &str) -> bool {
        self.zip.index_for_name(&format!("{name}.npy")).is_some()
    }

    /// Decompresses the array `name`, and returns the result of `parse`.
    pub fn read_array<T>(&mut self, name: &str, parse: impl FnOnce(Array<'_>) -> ArrayResult<T>) -> Result<T> {
        self.decompress_entry(name)
            .and_then(|bytes| parse(Array::new(&bytes)?))
            .map_err(|reason| self.source.file_error(format!("the array {name:?} is missing or damaged: {reason}")))
    }

    fn decompress_entry(&mut self, name: &str) -> ArrayResult<Vec<u8>> {
        let entry = self.zip.by_name(&format!("{name}.npy")).map_err(|error| error.to_string())?;
        let compressed_size = entry.compressed_size().min(self.source.bytes.len() as u64);
        let declared_size = entry.size();
        // The ZIP reader does not report how much it has consumed. So all compressed bytes count as consumed if the
        // declared compression ratio is within the limit, and none count otherwise.
        let exceeds_ratio = declared_size / MAX_COMPRESSION_RATIO as u64 > compressed_size;
        let consumed_size = if exceeds_ratio { 0 } else { compressed_size as usize };
        decompress(entry.take(declared_size.saturating_add(1)), |_| consumed_size).map_err(|error| error.to_string())
    }

    /// Reads the array `name` with [`Array::read_numbers`].
    pub fn read_numbers<T>(&mut self, name: &str, convert: impl Fn(f64) -> T) -> Result<Vec<T>> {
        self.read_array(name, |array| array.read_numbers(convert))
    }

    /// Reads the array `name`, whose elements must be integers in `0..u32::MAX`.
    pub fn read_indices(&mut self, name: &str) -> Result<Vec<u32>> {
        /// The placeholder for an element that is not a valid index.
        const INVALID: u32 = u32::MAX;
        self.read_array(name, |array| {
            let indices =
                array.read_numbers(|value| if f64::from(value as u32) == value { value as u32 } else { INVALID })?;
            if indices.contains(&INVALID) {
                return Err(format!("it contains an invalid index: expected integers from 0 to {}", INVALID - 1));
            }
            Ok(indices)
        })
    }

    /// Reads a CSR matrix from the arrays `{prefix}indptr`, `{prefix}indices` and `{prefix}data`.
    pub fn read_csr<T>(&mut self, prefix: &str, convert: impl Fn(f64) -> T) -> Result<Csr<T>> {
        let offsets = self.read_indices(&format!("{prefix}indptr"))?;
        let columns = self.read_indices(&format!("{prefix}indices"))?;
        let values = self.read_numbers(&format!("{prefix}data"), convert)?;
        let is_consistent = offsets.is_sorted()
            && offsets.first() == Some(&0)
            && offsets.last().is_some_and(|&end| end as usize == columns.len())
            && columns.len() == values.len();
        if !is_consistent {
            let reason =
                format!("the file is damaged: {prefix}indptr, {prefix}indices and {prefix}data are inconsistent");
            return Err(self.source.file_error(reason));
        }
        Ok(Csr { offsets, columns, values })
    }
}

/// Writes an `.npy` array of the given `shape`, from `values` in row-major order.
pub(super) fn write_array<T: npyz::AutoSerialize>(
    writer: impl Write,
    shape: &[usize],
    values: impl IntoIterator<Item = T>,
) -> std::io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
    let mut array_writer =
        npyz::WriteOptions::new().default_dtype().shape(&shape).writer(std::io::BufWriter::new(writer)).begin_nd()?;
    array_writer.extend(values)?;
    array_writer.finish()
}
