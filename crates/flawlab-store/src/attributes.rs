//! What a file has besides its bytes: an owner, a mode and extended attributes.

use std::fs::File;
use std::io;

/// Makes `to` like `from`, or fails. On Linux the extended attributes include access lists.
pub(crate) fn copy(from: &File, to: &File) -> io::Result<()> {
    let metadata = from.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let current = to.metadata()?;
        if (current.uid(), current.gid()) != (metadata.uid(), metadata.gid()) {
            fchown(to, Some(metadata.uid()), Some(metadata.gid()))?;
        }
    }
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    extended::copy(from, to)?;
    // The mode comes last, since a change of owner clears its set-id bits.
    if to.metadata()?.permissions() != metadata.permissions() {
        to.set_permissions(metadata.permissions())?;
    }
    Ok(())
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod extended {
    use std::collections::BTreeMap;
    use std::fs::File;
    use std::io;

    use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
    use rustix::io::Errno;

    /// Linux allows this many bytes for one value, and as many for the list of names.
    const MAX_BYTES: usize = 64 << 10;

    fn all(file: &File) -> io::Result<BTreeMap<Vec<u8>, Vec<u8>>> {
        let (mut names, mut value) = (vec![0_u8; MAX_BYTES], vec![0_u8; MAX_BYTES]);
        let length = match flistxattr(file, &mut names[..]) {
            Err(Errno::NOTSUP) => 0,
            listed => listed?,
        };
        let names = names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty());
        let read = |name: &[u8]| {
            let length = fgetxattr(file, name, &mut value[..])?;
            Ok((name.to_vec(), value[..length].to_vec()))
        };
        names.map(read).collect()
    }

    pub(super) fn copy(from: &File, to: &File) -> io::Result<()> {
        let (wanted, inherited) = (all(from)?, all(to)?);
        for name in inherited.keys().filter(|name| !wanted.contains_key(*name)) {
            fremovexattr(to, &name[..])?;
        }
        for (name, value) in &wanted {
            if inherited.get(name) != Some(value) {
                fsetxattr(to, &name[..], value, XattrFlags::empty())?;
            }
        }
        Ok(())
    }
}
