//! Reading a safetensors file: the length of a JSON header, the header, and the tensors that it places.

use std::{
    collections::HashMap,
    fs::File,
    io::{BufReader, Read, Seek, SeekFrom},
    ops::Range,
    path::Path,
};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use crate::CallbackError;

#[derive(Clone, Copy, Deserialize)]
enum Float {
    F32,
    F16,
    BF16,
}

/// A tensor that lies within its file.
#[derive(Deserialize)]
pub(super) struct Tensor {
    dtype: Float,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

impl Tensor {
    fn float_bytes(&self) -> usize {
        if matches!(self.dtype, Float::F32) { 4 } else { 2 }
    }
}

pub(super) struct Weights {
    file: Mutex<File>,
    header: HashMap<String, Value>,
    data: Range<u64>,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self, CallbackError> {
        let (mut file, mut length) = (File::open(path)?, [0; 8]);
        let header = file.read_exact(&mut length).ok().and_then(|()| {
            serde_json::from_reader(BufReader::new((&file).take(u64::from_le_bytes(length)))).ok()
        });
        let header = header.ok_or("it is not a safetensors file")?;
        let data = u64::from_le_bytes(length).saturating_add(8)..file.metadata()?.len();
        Ok(Self { file: Mutex::new(file), header, data })
    }

    /// The tensor of this name, which must have this shape.
    pub fn find(&self, name: &str, shape: &[usize]) -> Result<Tensor, CallbackError> {
        // A model that was saved with a head has a prefix, and an old one has other names for its norms.
        let old = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
        let names = [name.to_owned(), format!("bert.{name}"), format!("bert.{old}"), old];
        let entry = names.iter().find_map(|name| self.header.get(name));
        let tensor = Tensor::deserialize(entry.ok_or(format!("it lacks the tensor {name}"))?)?;
        let (start, end) = tensor.data_offsets;
        let bytes = shape.iter().try_fold(tensor.float_bytes(), |all, n| all.checked_mul(*n));
        if tensor.shape != shape || end.checked_sub(start) != bytes.map(|bytes| bytes as u64) {
            return Err(format!("{name} does not have the shape {shape:?} of config.json").into());
        }
        if self.data.start.saturating_add(end) > self.data.end {
            return Err("it is cut short; fetch it again".into());
        }
        Ok(tensor)
    }

    pub fn whole(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, CallbackError> {
        self.floats(&self.find(name, shape)?, 0, shape.iter().product())
    }

    pub fn row(&self, matrix: &Tensor, row: usize) -> Result<Vec<f32>, CallbackError> {
        match matrix.shape[..] {
            [rows, width] if row < rows => self.floats(matrix, row * width, width),
            _ => Err("the model's tokenizer has tokens that its weights lack".into()),
        }
    }

    fn floats(&self, of: &Tensor, first: usize, count: usize) -> Result<Vec<f32>, CallbackError> {
        let mut bytes = vec![0; count * of.float_bytes()];
        let mut file = self.file.lock();
        let skipped = (first * of.float_bytes()) as u64;
        file.seek(SeekFrom::Start(self.data.start + of.data_offsets.0 + skipped))?;
        file.read_exact(&mut bytes)?;
        let halves = bytes.as_chunks().0.iter().map(|half| u16::from_le_bytes(*half));
        Ok(match of.dtype {
            Float::F32 => bytes.as_chunks().0.iter().map(|all| f32::from_le_bytes(*all)).collect(),
            Float::F16 => halves.map(|half| simsimd::f16(half).to_f32()).collect(),
            Float::BF16 => halves.map(|half| simsimd::bf16(half).to_f32()).collect(),
        })
    }
}
