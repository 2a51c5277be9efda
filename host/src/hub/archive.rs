//! Unpacks a tarball that nobody vouches for.

use std::fs::{self, File};
use std::io::{self, BufRead, Read};
use std::path::{Component, Path};

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

const MAX_BYTES: u64 = 64 << 20;
const MAX_ENTRIES: usize = 10_000;
const MAX_PATH_DEPTH: usize = 32;

/// It may be gzipped.
pub(super) fn unpack(mut file: impl BufRead, root: &Path) -> io::Result<()> {
    let is_gzipped = file.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    if is_gzipped { unpack_tar(MultiGzDecoder::new(file), root) } else { unpack_tar(file, root) }
}

/// Makes only folders and plain files, and only beneath `root`. With no links, no path can lead elsewhere.
fn unpack_tar(tar: impl Read, root: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(tar.take(MAX_BYTES));
    let mut unpack_all = || {
        for (count, entry) in archive.entries()?.enumerate() {
            let mut entry = entry?;
            let path = entry.path()?.into_owned();
            let refuse = |why: &str| Err(io::Error::other(format!("{} {why}", path.display())));
            if count == MAX_ENTRIES || path.components().count() > MAX_PATH_DEPTH {
                return refuse(&format!("is past the limit of {MAX_ENTRIES} entries, {MAX_PATH_DEPTH} folders deep"));
            } else if !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
                return refuse("would lie outside the package");
            }
            // macOS packs a `._` twin beside each file.
            let is_hidden = path
                .components()
                .any(|part| matches!(part, Component::Normal(name) if name.as_encoded_bytes()[0] == b'.'));
            match entry.header().entry_type() {
                EntryType::Regular if !is_hidden => {
                    fs::create_dir_all(root.join(path.parent().unwrap_or(&path)))?;
                    if io::copy(&mut entry, &mut File::create(root.join(&path))?)? < entry.size() {
                        return refuse("is cut short");
                    }
                }
                EntryType::Regular | EntryType::Directory | EntryType::XGlobalHeader => {}
                _ => return refuse("is a link or a special file"),
            }
        }
        Ok(())
    };
    let unpacked = unpack_all();
    // Reading to the end has gzip check its sum.
    let mut rest = archive.into_inner();
    let drained = unpacked.and_then(|()| io::copy(&mut rest, &mut io::sink()).map(drop));
    if rest.limit() == 0 {
        Err(io::Error::other(format!("it unpacks to {} MiB or more", MAX_BYTES >> 20)))
    } else {
        drained
    }
}
