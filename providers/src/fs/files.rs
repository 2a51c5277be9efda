//! Reading, replacing and removing one file.

use std::borrow::Cow;
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::Path;

use cap_std::fs::{Metadata, OpenOptions};
use cap_tempfile::TempFile;
use encoding_rs::{Encoding, UTF_8};

use super::place::Place;
use crate::Failure;

const WRITE_BUFFER_BYTES: usize = 256 << 10;

impl Place {
    /// In the encoding that a byte-order mark announces, else the one with this label, else UTF-8.
    pub fn read_text(&self, label: Option<&str>, max_bytes: usize) -> Result<String, Failure> {
        let encoding = label.map_or(Ok(UTF_8), encoding_named)?;
        let failed = |error| self.failure(&error);
        let metadata = self.metadata()?;
        expect_file(&metadata).map_err(failed)?;
        let (mut bytes, max) = (Vec::new(), max_bytes as u64);
        if metadata.len() <= max {
            // The spare room is for the brackets of `Json::from_lines`.
            bytes.reserve_exact(metadata.len() as usize + 2);
            let file = self.root.open(&self.within).map_err(failed)?.into_std();
            file.take(max.saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
        }
        if metadata.len() > max || bytes.len() > max_bytes {
            let message = format!("{} has more than {max} bytes: split it, or see [fs] max-file-size", self.shown);
            return Err(Failure::new("TooLarge", message));
        }
        match encoding.decode(&bytes) {
            (text, encoding, true) => {
                let line = 1 + text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count();
                let fix = "save it as UTF-8, or give fs.read or fs.read_csv its `encoding`, such as windows-1252";
                let message = format!("{}: line {line} is not {}; {fix}", self.shown, encoding.name());
                Err(Failure::new("ParseError", message))
            }
            (Cow::Borrowed(text), ..) if text.len() == bytes.len() => {
                Ok(String::from_utf8(bytes).expect("it has been decoded"))
            }
            (text, ..) => Ok(text.into_owned()),
        }
    }

    /// A reader sees the old content or the new, also after a crash. The file keeps its rights, and a link its target.
    pub fn replace(&self, fill: impl FnOnce(&mut BufWriter<TempFile>) -> io::Result<()>) -> Result<(), Failure> {
        let replace = || {
            let old = self.prepare_write()?;
            let real = if old.is_some() { self.root.canonicalize(&self.within)? } else { self.within.clone() };
            let folder = self.root.open_dir(folder_of(&real))?;
            let file = TempFile::new(&folder)?;
            if let Some(old) = old {
                file.as_file().set_permissions(old.permissions())?;
            }
            let mut buffer = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file);
            fill(&mut buffer)?;
            let file = buffer.into_inner().map_err(io::IntoInnerError::into_error)?;
            file.as_file().sync_all()?;
            file.replace(real.file_name().unwrap_or_default())?;
            // The new name lasts once its folder is synced, which only Unix offers.
            if cfg!(unix) { folder.open(".")?.sync_all() } else { Ok(()) }
        };
        replace().map_err(|error| self.failure(&error))
    }

    pub fn append(&self, text: &str) -> Result<(), Failure> {
        let open = |_| self.root.open_with(&self.within, OpenOptions::new().read(true).append(true).create(true));
        let mut file = self.prepare_write().and_then(open).map_err(|error| self.failure(&error))?;
        let mut mark = Vec::new();
        (&file).take(2).read_to_end(&mut mark).map_err(|error| self.failure(&error))?;
        let bytes: Cow<[u8]> = match mark[..] {
            [0xff, 0xfe] => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [0xfe, 0xff] => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.as_bytes().into(),
        };
        let written = file.write_all(&bytes).and_then(|()| file.sync_data());
        written.map_err(|error| self.failure(&error).in_doubt())
    }

    /// Removes a link, not its target.
    pub fn remove(&self) -> Result<(), Failure> {
        let removed = self.root.symlink_metadata(&self.within).and_then(|metadata| match metadata.is_dir() {
            true if self.within.file_name().is_none() => Err(io::Error::other("the granted folder itself must stay")),
            true => self.root.remove_dir(&self.within),
            false => self.root.remove_file(&self.within),
        });
        removed.map_err(|error| self.failure(&error)).or_else(|it| if it.kind == "NotFound" { Ok(()) } else { Err(it) })
    }

    /// Makes the folders of a new file, or tells about the one that is there.
    fn prepare_write(&self) -> io::Result<Option<Metadata>> {
        if self.shown.ends_with(std::path::is_separator) {
            return Err(io::Error::other("this names a folder; add the name of a file"));
        }
        match self.root.metadata(&self.within) {
            Ok(old) if old.permissions().readonly() => Err(io::Error::other("it is read-only")),
            Ok(old) => expect_file(&old).map(|()| Some(old)),
            Err(error) => match error.kind() {
                ErrorKind::NotFound => self.root.create_dir_all(folder_of(&self.within)).map(|()| None),
                ErrorKind::NotADirectory => Err(io::Error::other("a file stands where the path needs a folder")),
                _ => Err(error),
            },
        }
    }
}

fn encoding_named(label: &str) -> Result<&'static Encoding, Failure> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        let message =
            format!("there is no encoding `{label:.40}`: write one like windows-1252, macintosh or shift_jis");
        Failure::new("InvalidArgument", message)
    })
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Opening a pipe would wait for ever, and a device may have no end.
fn expect_file(metadata: &Metadata) -> io::Result<()> {
    match metadata {
        _ if metadata.is_file() => Ok(()),
        _ if metadata.is_dir() => Err(io::Error::other("it is a folder, not a file")),
        _ => Err(io::Error::other("it is a pipe, socket or device, not a file")),
    }
}
