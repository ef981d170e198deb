//! As much of a type as can be told without headers. Sizes are those of a 64-bit Unix.

/// The type of a variable or a field.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Type {
    Integer(Integer),
    Float,
    /// `width` is the size of what it points to.
    Pointer {
        width: Option<i64>,
    },
    Array {
        length: Option<i64>,
        width: Option<i64>,
    },
    /// A `std::string`, or a stream or path that holds one.
    String,
    FileStream,
    #[default]
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Integer {
    pub bytes: i64,
    pub is_signed: bool,
}

/// How many elements follow a pointer, and how many bytes each has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Room {
    pub length: i64,
    pub width: Option<i64>,
}

impl Room {
    pub fn bytes(self) -> Option<i64> {
        self.length.checked_mul(self.width?)
    }
}

impl Type {
    /// The type that words such as `const unsigned long` name.
    pub fn named<'w>(words: impl IntoIterator<Item = &'w str>) -> Self {
        let (mut found, mut is_unsigned) = (None, false);
        for word in words {
            is_unsigned |= word == "unsigned";
            let (bytes, is_signed) = match word {
                "string" | "wstring" | "string_view" | "stringstream" | "ostringstream"
                | "istringstream" | "path" => {
                    return Self::String;
                }
                "ifstream" | "ofstream" | "fstream" => return Self::FileStream,
                "vector" | "array" => return Self::Array { length: None, width: None },
                "float" | "double" => return Self::Float,
                "<" => return Self::Unknown,
                // A plain `char` that is negative is seldom the flaw that a reader would look for.
                "char" | "uint8_t" | "u8" | "u_char" | "BYTE" | "uchar" => (1, false),
                "int8_t" => (1, true),
                "short" | "int16_t" => (2, true),
                "uint16_t" | "u16" | "u_short" | "WORD" => (2, false),
                "int" | "unsigned" | "signed" if found.is_some() => continue,
                "int" | "unsigned" | "signed" | "int32_t" | "wchar_t" => (4, true),
                "uint32_t" | "u32" | "u_int" | "DWORD" | "UINT" => (4, false),
                "long" | "int64_t" | "ssize_t" | "off_t" | "ptrdiff_t" => (8, true),
                "uint64_t" | "u64" | "u_long" | "size_t" => (8, false),
                _ => continue,
            };
            found = Some((bytes, is_signed));
        }
        found.map_or(Self::Unknown, |(bytes, is_signed)| {
            Self::Integer(Integer { bytes, is_signed: is_signed && !is_unsigned })
        })
    }

    pub fn pointer(self) -> Self {
        Self::Pointer { width: self.bytes() }
    }

    pub fn array(self, length: Option<i64>) -> Self {
        Self::Array { length, width: self.bytes() }
    }

    pub fn bytes(self) -> Option<i64> {
        match self {
            Self::Integer(integer) => Some(integer.bytes),
            Self::Pointer { .. } => Some(8),
            Self::Array { .. } => self.room()?.bytes(),
            Self::Float | Self::String | Self::FileStream | Self::Unknown => None,
        }
    }

    /// An array of one element or none stands for a longer one at the end of a structure.
    pub fn room(self) -> Option<Room> {
        match self {
            Self::Array { length: Some(length @ 2..), width } => Some(Room { length, width }),
            _ => None,
        }
    }

    /// The size of what it points to or holds.
    pub fn width(self) -> Option<i64> {
        match self {
            Self::Pointer { width } | Self::Array { width, .. } => width,
            _ => None,
        }
    }
}
