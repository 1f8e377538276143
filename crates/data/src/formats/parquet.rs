//! The Parquet format: reading all columns, and copying a file with the two result columns appended.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{LogicalType, Repetition, Type as PhysicalType};
use parquet::column::reader::get_typed_column_reader;
use parquet::column::writer::ColumnCloseResult;
use parquet::data_type::{DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::record::Field;
use parquet::schema::types::{Type, TypePtr};
use tightcut_model::error::Result;

use super::data_frame::{ColumnData, DataFrame, NamedColumn, PANDAS_INDEX_NAME};
use super::sheet::{ResultColumnNames, validate_label_count};
use super::source::Source;
use crate::points::Points;

/// Number of rows of a list column that are decoded at a time.
const BATCH_SIZE: usize = 1024;

/// A Parquet reader over a file in memory.
type Reader = SerializedFileReader<Bytes>;

/// Runs `operation`, and converts both its errors and its panics to an error about `source`. The `parquet` crate panics
/// on some damaged files.
fn catch_parquet_errors<T>(source: &Source, operation: impl FnOnce() -> ParquetResult<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(operation))
        .unwrap_or_else(|_| Err(ParquetError::General("it is inconsistent".into())))
        .map_err(|error| source.file_error(format!("the file is damaged, or is not supported Parquet: {error}")))
}

/// Creates a schema with `fields`, whose root has the same name as that of `original`.
fn create_schema(original: &Type, fields: Vec<TypePtr>) -> ParquetResult<Type> {
    Type::group_type_builder(original.name()).with_fields(fields).build()
}

/// A column with a list of numbers in each row.
struct NumberLists<T> {
    /// The length of each row's list.
    lengths: Vec<usize>,
    /// The concatenated lists. A missing number is NaN.
    values: Vec<T>,
}

impl From<NumberLists<f32>> for ColumnData {
    fn from(lists: NumberLists<f32>) -> Self {
        Self::from_lists(&lists.lengths, |dimension| Points::from_f32(lists.values, dimension))
    }
}

impl From<NumberLists<f64>> for ColumnData {
    fn from(lists: NumberLists<f64>) -> Self {
        Self::from_lists(&lists.lengths, |dimension| Points::new(lists.values, dimension))
    }
}

/// Reads the leaf column `leaf_index`, which has one level of repetition, and applies `convert` to each element.
fn read_lists<D: DataType, T: From<f32>>(
    reader: &Reader,
    leaf_index: usize,
    convert: impl Fn(&D::T) -> T,
) -> ParquetResult<NumberLists<T>> {
    let max_definition_level = reader.metadata().file_metadata().schema_descr().column(leaf_index).max_def_level();
    let mut lists = NumberLists { lengths: Vec::new(), values: Vec::new() };
    for group_index in 0..reader.num_row_groups() {
        let mut column =
            get_typed_column_reader::<D>(reader.get_row_group(group_index)?.get_column_reader(leaf_index)?);
        let mut definition_levels = Vec::new();
        let mut repetition_levels = Vec::new();
        let mut elements = Vec::new();
        loop {
            let (_, _, level_count) = column.read_records(
                BATCH_SIZE,
                Some(&mut definition_levels),
                Some(&mut repetition_levels),
                &mut elements,
            )?;
            if level_count == 0 {
                break;
            }
            let mut non_null_elements = elements.drain(..);
            for (definition_level, repetition_level) in definition_levels.drain(..).zip(repetition_levels.drain(..)) {
                if repetition_level == 0 {
                    lists.lengths.push(0);
                }
                // A null at the start of a row may also mean that the list is null or empty, so it adds no element.
                let is_defined = definition_level == max_definition_level;
                if (is_defined || repetition_level > 0)
                    && let Some(length) = lists.lengths.last_mut()
                {
                    let element = if is_defined { non_null_elements.next() } else { None };
                    lists.values.push(element.map_or(f32::NAN.into(), |element| convert(&element)));
                    *length += 1;
                }
            }
        }
    }
    Ok(lists)
}

/// Reads the top-level field `field_index` as vectors. Returns `None` unless it has a list of numbers in each row.
fn read_vector_column(reader: &Reader, field_index: usize) -> ParquetResult<Option<ColumnData>> {
    let schema = reader.metadata().file_metadata().schema_descr();
    let leaves: Vec<usize> =
        (0..schema.num_columns()).filter(|&leaf| schema.get_column_root_idx(leaf) == field_index).collect();
    let &[leaf] = &leaves[..] else { return Ok(None) };
    let descriptor = schema.column(leaf);
    if descriptor.max_rep_level() != 1 {
        return Ok(None);
    }
    let decode_f16 = |bytes: &[u8]| npyz::half::f16::from_le_bytes([bytes[0], bytes[1]]).to_f32();
    Ok(Some(match descriptor.physical_type() {
        PhysicalType::FLOAT => read_lists::<FloatType, _>(reader, leaf, |&value| value)?.into(),
        PhysicalType::DOUBLE => read_lists::<DoubleType, _>(reader, leaf, |&value| value)?.into(),
        PhysicalType::INT32 => read_lists::<Int32Type, _>(reader, leaf, |&value| f64::from(value))?.into(),
        PhysicalType::INT64 => read_lists::<Int64Type, _>(reader, leaf, |&value| value as f64)?.into(),
        _ if descriptor.logical_type_ref() == Some(&LogicalType::Float16) => {
            read_lists::<FixedLenByteArrayType, _>(reader, leaf, |value| decode_f16(value.data()))?.into()
        }
        _ => return Ok(None),
    }))
}

/// Reads the top-level `field` with each value as text.
fn read_scalar_column(reader: &Reader, field: &TypePtr) -> ParquetResult<ColumnData> {
    let is_timestamp = matches!(field.get_basic_info().logical_type_ref(), Some(LogicalType::Timestamp { .. }));
    let projection = create_schema(reader.metadata().file_metadata().schema(), vec![field.clone()])?;
    let mut cells = Vec::new();
    for row in reader.get_row_iter(Some(projection))? {
        cells.push(row?.into_columns().pop().map_or_default(|(_, value)| format_value(value, is_timestamp)));
    }
    Ok(ColumnData::Scalars(cells))
}

fn format_value(value: Field, is_timestamp: bool) -> Vec<u8> {
    match value {
        Field::Null => Vec::new(),
        Field::Str(text) => text.into_bytes(),
        Field::Bytes(bytes) => bytes.data().to_vec(),
        Field::Float(number) => format!("{number:?}").into_bytes(),
        Field::Double(number) => format!("{number:?}").into_bytes(),
        // `Field` has no variant for timestamps in nanoseconds, which pandas writes.
        Field::Long(nanoseconds) if is_timestamp => Field::TimestampMicros(nanoseconds / 1000).to_string().into_bytes(),
        other => other.to_string().into_bytes(),
    }
}

/// Reconstructs a pandas `RangeIndex`, which is stored only in the metadata. Returns `None` for the default index,
/// which just numbers the rows from 0.
fn read_range_index(reader: &Reader, row_count: usize) -> Option<NamedColumn> {
    let entries = reader.metadata().file_metadata().key_value_metadata()?;
    let json = entries.iter().find(|entry| entry.key == "pandas")?.value.as_ref()?;
    let metadata: serde_json::Value = serde_json::from_str(json).ok()?;
    let range = &metadata["index_columns"][0];
    let start = i128::from(range["start"].as_i64()?);
    let step = i128::from(range["step"].as_i64()?);
    if start == 0 && step == 1 {
        return None;
    }
    let cells = (0..row_count).map(|row| (start + step * row as i128).to_string().into_bytes()).collect();
    Some(NamedColumn { name: PANDAS_INDEX_NAME.into(), data: ColumnData::Scalars(cells) })
}

/// Reads a Parquet file.
pub(super) fn read_frame(source: &Source) -> Result<DataFrame> {
    catch_parquet_errors(source, || {
        let reader = Reader::new(Bytes::copy_from_slice(&source.bytes))?;
        let mut frame = DataFrame { columns: Vec::new() };
        for (field_index, field) in reader.metadata().file_metadata().schema().get_fields().iter().enumerate() {
            let data = match read_vector_column(&reader, field_index)? {
                Some(vectors) => vectors,
                None => read_scalar_column(&reader, field)?,
            };
            frame.columns.push(NamedColumn { name: field.name().to_owned(), data });
        }
        if let Some(index_column) = frame.row_count().and_then(|row_count| read_range_index(&reader, row_count)) {
            frame.columns.insert(0, index_column);
        }
        Ok(frame)
    })
}

/// Returns a copy of the Parquet file `source` with `labels` and `firmness` as additional columns. The existing column
/// chunks are copied without decoding.
pub(super) fn append_result_columns(source: &Source, labels: &[i32], firmness: &[f64]) -> Result<Vec<u8>> {
    let bytes = Bytes::copy_from_slice(&source.bytes);
    let reader = catch_parquet_errors(source, || Reader::new(bytes.clone()))?;
    let row_groups = reader.metadata().row_groups();
    let row_count = row_groups.iter().map(|group| group.num_rows() as usize).fold(0, usize::saturating_add);
    validate_label_count(labels, row_count)?;
    catch_parquet_errors(source, || {
        let mut writer = create_extended_writer(&reader)?;
        let mut first_row = 0;
        for group in row_groups {
            let mut group_writer = writer.next_row_group()?;
            let rows = first_row..first_row + group.num_rows() as usize;
            for column in group.columns() {
                let chunk = ColumnCloseResult {
                    bytes_written: column.compressed_size() as u64,
                    rows_written: rows.len() as u64,
                    metadata: column.clone(),
                    bloom_filter: None,
                    column_index: None,
                    offset_index: None,
                };
                group_writer.append_column(&bytes, chunk)?;
            }
            write_next_column::<Int32Type>(&mut group_writer, &labels[rows.clone()])?;
            write_next_column::<DoubleType>(&mut group_writer, &firmness[rows.clone()])?;
            group_writer.close()?;
            first_row = rows.end;
        }
        writer.into_inner()
    })
}

/// Creates a writer with the schema and the metadata of `reader`, plus the two result columns.
fn create_extended_writer(reader: &Reader) -> ParquetResult<SerializedFileWriter<Vec<u8>>> {
    let metadata = reader.metadata().file_metadata();
    let mut fields = metadata.schema().get_fields().to_vec();
    let names = ResultColumnNames::new(|name| fields.iter().any(|field| field.name() == name));
    let create_field = |name: &str, physical_type| {
        Type::primitive_type_builder(name, physical_type).with_repetition(Repetition::REQUIRED).build().map(Arc::new)
    };
    fields.push(create_field(&names.cluster, PhysicalType::INT32)?);
    fields.push(create_field(&names.firmness, PhysicalType::DOUBLE)?);
    // Arrow's copy of the schema is removed, because it lacks the new columns.
    let key_values = metadata
        .key_value_metadata()
        .map(|entries| entries.iter().filter(|entry| entry.key != "ARROW:schema").cloned().collect());
    let properties = WriterProperties::builder().set_key_value_metadata(key_values).build();
    SerializedFileWriter::new(Vec::new(), Arc::new(create_schema(metadata.schema(), fields)?), Arc::new(properties))
}

fn write_next_column<D: DataType>(
    group_writer: &mut SerializedRowGroupWriter<'_, Vec<u8>>,
    values: &[D::T],
) -> ParquetResult<()> {
    if let Some(mut column) = group_writer.next_column()? {
        column.typed::<D>().write_batch(values, None, None)?;
        column.close()?;
    }
    Ok(())
}
