//! A method's instructions, reduced to what moves values about and what branches.

use super::{
    file::Cursor,
    program::{FieldRef, File, Method, MethodRef, Name, Program},
};
use tandem_apk::chunk::{size_at, u16_at, u32_at};

const MAX_HANDLERS: usize = 16;

/// A wide value goes by the first of its two registers.
pub(crate) type Register = u16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Numeric {
    Integer,
    Float,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    Equal,
    Unequal,
    Less,
    AtLeast,
    Greater,
    AtMost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dispatch {
    Virtual,
    Super,
    Direct,
    Static,
}

/// A target is a position among the method's instructions.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Op {
    Nothing,
    /// Writes something that is not followed, such as a sum.
    Compute(Register),
    Move {
        to: Register,
        from: Register,
    },
    /// From one kind of number to another.
    Convert {
        to: Register,
        from: Register,
    },
    Result(Register),
    Return(Option<Register>),
    /// Also what the verifier would refuse.
    Throw,
    /// The bits of a number of any kind; zero is null too.
    Number(Register, i64),
    Text(Register, Name),
    Class(Register, Name),
    Cast(Register, Name),
    InstanceOf {
        to: Register,
        from: Register,
        class: Name,
    },
    New(Register, Name),
    FilledArray(Name, Box<[Register]>),
    Goto(usize),
    Switch(Register, Box<[(i32, usize)]>),
    Compare {
        to: Register,
        left: Register,
        right: Register,
        kind: Numeric,
    },
    /// With no `right`, it compares with zero.
    If {
        test: Test,
        left: Register,
        right: Option<Register>,
        target: usize,
    },
    GetItem {
        to: Register,
        array: Register,
    },
    PutItem {
        from: Register,
        array: Register,
    },
    Get {
        to: Register,
        object: Option<Register>,
        field: FieldRef,
    },
    Put {
        from: Register,
        object: Option<Register>,
        field: FieldRef,
    },
    Call {
        dispatch: Dispatch,
        method: MethodRef,
        arguments: Box<[Register]>,
    },
    /// A call through a method handle.
    DynamicCall,
}

/// The instructions from `start` up to `end` go on at one of `handlers` if they throw.
pub(crate) struct Try {
    pub start: usize,
    pub end: usize,
    pub handlers: Vec<usize>,
}

pub(crate) struct Code {
    pub registers: usize,
    /// How many of the last registers hold the arguments.
    pub arguments: usize,
    /// The last is a `Throw`, where every target that is no instruction leads.
    pub ops: Vec<Op>,
    /// In order.
    pub tries: Vec<Try>,
}

/// An instruction's length in units of two bytes.
fn width(opcode: u8) -> usize {
    match opcode {
        0x18 => 5,
        0xfa | 0xfb => 4,
        0x03 | 0x06 | 0x09 | 0x14 | 0x17 | 0x1b | 0x24..=0x26 | 0x2a..=0x2c => 3,
        0x6e..=0x72 | 0x74..=0x78 | 0xfc | 0xfd => 3,
        0x02 | 0x05 | 0x08 | 0x13 | 0x15 | 0x16 | 0x19 | 0x1a | 0x1c | 0x1f | 0x20 | 0x22 => 2,
        0x23 | 0x29 | 0x2d..=0x3d | 0x44..=0x6d | 0x90..=0xaf | 0xd0..=0xe2 | 0xfe | 0xff => 2,
        _ => 1,
    }
}

/// The length of the instruction, or of the table of a switch or an array, that `bytes` starts with.
fn length(bytes: &[u8]) -> Option<usize> {
    let count = || u16_at(bytes, 2).map(usize::from);
    Some(match u16_at(bytes, 0)? {
        0x0100 => count()? * 2 + 4,
        0x0200 => count()? * 4 + 2,
        0x0300 => count()?.checked_mul(size_at(bytes, 4)?)?.div_ceil(2) + 4,
        _ => width(bytes[0]),
    })
}

struct Decoder<'a> {
    file: &'a File<'a>,
    bytes: &'a [u8],
    /// Where each instruction starts.
    starts: Vec<usize>,
    /// How many more cases there can be, unless switches share their tables.
    cases: usize,
}

impl Code {
    pub(super) fn read(file: &File, offset: usize) -> Option<Self> {
        let head = file.bytes.get(offset..)?;
        let units = size_at(head, 12)?;
        let bytes = head.get(16..)?.get(..units.checked_mul(2)?)?;
        let next = |at: &usize| at.checked_add(length(bytes.get(at.checked_mul(2)?..)?)?);
        let starts = std::iter::successors(Some(0), next).take_while(|at| *at < units).collect();
        let mut decoder = Decoder { file, bytes, starts, cases: units };
        let ops = (0..decoder.starts.len()).map(|index| decoder.op(index).unwrap_or(Op::Throw));
        let ops = ops.chain([Op::Throw]).collect();
        let tail = head.get(16 + units.next_multiple_of(2) * 2..).unwrap_or_default();
        let (rows, handlers) = tail.split_at_checked(usize::from(u16_at(head, 6)?) * 8)?;
        Some(Self {
            registers: u16_at(head, 0)?.into(),
            arguments: u16_at(head, 2)?.into(),
            ops,
            tries: rows.chunks(8).filter_map(|row| decoder.attempt(row, handlers)).collect(),
        })
    }

    /// Where an exception at an instruction is caught.
    pub fn handlers(&self, at: usize) -> &[usize] {
        let found = self.tries.get(self.tries.partition_point(|attempt| attempt.end <= at));
        found.filter(|attempt| attempt.start <= at).map_or(&[], |attempt| &attempt.handlers)
    }
}

impl Decoder<'_> {
    fn target(&self, from: usize, distance: i32) -> usize {
        let address = from.checked_add_signed(distance as isize);
        address.and_then(|at| self.starts.binary_search(&at).ok()).unwrap_or(self.starts.len())
    }

    fn attempt(&self, row: &[u8], lists: &[u8]) -> Option<Try> {
        let start = size_at(row, 0)?;
        let position = |address| self.starts.partition_point(|at| *at < address);
        let mut list = Cursor(lists.get(usize::from(u16_at(row, 6)?)..)?);
        let size = list.signed()?;
        let typed = size.unsigned_abs() as usize;
        let handlers = (0..typed + usize::from(size <= 0)).take(MAX_HANDLERS).map(|index| {
            if index < typed {
                list.unsigned()?;
            }
            Some(self.target(list.unsigned()? as usize, 0))
        });
        Some(Try {
            start: position(start),
            end: position(start.checked_add(u16_at(row, 4)?.into())?),
            handlers: handlers.collect::<Option<_>>()?,
        })
    }

    fn cases(&mut self, from: usize, distance: i32) -> Option<Box<[(i32, usize)]>> {
        let table = self.bytes.get(from.checked_add_signed(distance as isize)? * 2..)?;
        let count = usize::from(u16_at(table, 2)?);
        self.cases = self.cases.checked_sub(count)?;
        let word = |index: usize| u32_at(table, 4 + index * 4).map(u32::cast_signed);
        let case = |index: usize| {
            let (key, distance) = match u16_at(table, 0)? {
                0x0100 => (word(0)?.wrapping_add(index as i32), word(1 + index)?),
                0x0200 => (word(index)?, word(count + index)?),
                _ => return None,
            };
            Some((key, self.target(from, distance)))
        };
        (0..count).map(case).collect()
    }

    fn op(&mut self, index: usize) -> Option<Op> {
        let (file, at) = (self.file, self.starts[index]);
        let bytes = &self.bytes[at * 2..];
        let bytes = bytes.get(..width(bytes[0]) * 2)?;
        let (opcode, a) = (bytes[0], Register::from(bytes[1]));
        let (low, high) = (a & 15, a >> 4);
        let [second, third] = [2, 4].map(|at| u16_at(bytes, at).unwrap_or_default());
        let (b, c) = (second & 0xff, second >> 8);
        let short = second.cast_signed();
        let long = u32_at(bytes, 2).unwrap_or_default().cast_signed();
        let class = || file.types.get(usize::from(second)).copied();
        let field = || file.fields.get(usize::from(second)).copied();
        let listed = || {
            let all = [third & 15, third >> 4 & 15, third >> 8 & 15, third >> 12, low];
            all.get(..usize::from(high)).map(Box::from)
        };
        let range = || Some((third..third.checked_add(a)?).collect());
        let call = |kind: u8, arguments| {
            use Dispatch::{Direct, Static, Super, Virtual};
            let dispatch = [Virtual, Super, Direct, Static, Virtual][usize::from(kind)];
            Some(Op::Call { dispatch, method: *file.methods.get(usize::from(second))?, arguments })
        };
        let branch = |test: u8, left, right| {
            use Test::{AtLeast, AtMost, Equal, Greater, Less, Unequal};
            let test = [Equal, Unequal, Less, AtLeast, Greater, AtMost][usize::from(test)];
            Op::If { test, left, right, target: self.target(at, short.into()) }
        };
        let compare = |kind| Op::Compare { to: a, left: b, right: c, kind };
        Some(match opcode {
            0x00 | 0x1d | 0x1e | 0x26 => Op::Nothing,
            0x01 | 0x04 | 0x07 => Op::Move { to: low, from: high },
            0x81..=0x8f => Op::Convert { to: low, from: high },
            0x02 | 0x05 | 0x08 => Op::Move { to: a, from: second },
            0x03 | 0x06 | 0x09 => Op::Move { to: second, from: third },
            0x0a..=0x0c => Op::Result(a),
            0x0e => Op::Return(None),
            0x0f..=0x11 => Op::Return(Some(a)),
            0x12 => Op::Number(low, (bytes[1].cast_signed() >> 4).into()),
            0x13 | 0x16 => Op::Number(a, short.into()),
            0x14 | 0x17 => Op::Number(a, long.into()),
            0x15 => Op::Number(a, i64::from(short) << 16),
            0x18 => Op::Number(a, i64::from_le_bytes(*bytes[2..].first_chunk()?)),
            0x19 => Op::Number(a, i64::from(short) << 48),
            0x1a => Op::Text(a, *file.strings.get(usize::from(second))?),
            0x1b => Op::Text(a, *file.strings.get(size_at(bytes, 2)?)?),
            0x1c => Op::Class(a, class()?),
            0x1f => Op::Cast(a, class()?),
            0x20 => Op::InstanceOf { to: low, from: high, class: class()? },
            0x22 => Op::New(a, class()?),
            0x23 => Op::New(low, class()?),
            0x24 => Op::FilledArray(class()?, listed()?),
            0x25 => Op::FilledArray(class()?, range()?),
            0x28 => Op::Goto(self.target(at, bytes[1].cast_signed().into())),
            0x29 => Op::Goto(self.target(at, short.into())),
            0x2a => Op::Goto(self.target(at, long)),
            0x2b | 0x2c => Op::Switch(a, self.cases(at, long)?),
            0x2d | 0x2e => compare(Numeric::Float),
            0x2f | 0x30 => compare(Numeric::Double),
            0x31 => compare(Numeric::Integer),
            0x32..=0x37 => branch(opcode - 0x32, low, Some(high)),
            0x38..=0x3d => branch(opcode - 0x38, a, None),
            0x44..=0x4a => Op::GetItem { to: a, array: b },
            0x4b..=0x51 => Op::PutItem { from: a, array: b },
            0x52..=0x58 => Op::Get { to: low, object: Some(high), field: field()? },
            0x59..=0x5f => Op::Put { from: low, object: Some(high), field: field()? },
            0x60..=0x66 => Op::Get { to: a, object: None, field: field()? },
            0x67..=0x6d => Op::Put { from: a, object: None, field: field()? },
            0x6e..=0x72 => call(opcode - 0x6e, listed()?)?,
            0x74..=0x78 => call(opcode - 0x74, range()?)?,
            0x21 | 0x7b..=0x80 | 0xb0..=0xd7 => Op::Compute(low),
            0x0d | 0x90..=0xaf | 0xd8..=0xe2 | 0xfe | 0xff => Op::Compute(a),
            0xfa..=0xfd => Op::DynamicCall,
            _ => Op::Throw,
        })
    }
}

impl Program<'_> {
    pub fn code(&self, method: &Method) -> Option<Code> {
        let (file, offset) = method.body?;
        Code::read(&self.files[file as usize], offset as usize)
    }
}
