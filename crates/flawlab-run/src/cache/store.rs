//! Replies by their keys, in a folder that any number of processes may share.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use flawlab_store::StoreError;
use parking_lot::Mutex;
use serde::Serialize;

use super::files::{Entry, OwnLog, is_gone, microseconds};
use super::index::Index;
use super::{format_1, merge};

const FOLDER: &str = "replies-v2";
/// How often the files are listed again when they were merged in the middle of a read.
const TRIES: usize = 16;

/// The stored replies under one cache folder.
#[derive(Debug)]
pub struct ReplyStore {
    pub(super) root: PathBuf,
    folder: PathBuf,
    /// It is set by the first read, and says whether all replies of format 1 were carried over.
    is_carried_over: OnceLock<bool>,
    /// It is `None` until the first read, and after an error.
    index: Mutex<Option<Index>>,
    log: Mutex<OwnLog>,
}

impl ReplyStore {
    /// The names of its folders within the cache.
    pub const FOLDERS: [&str; 2] = [FOLDER, format_1::FOLDER];

    pub fn new(root: &Path) -> Self {
        let (is_carried_over, index, log) = Default::default();
        Self { root: root.to_owned(), folder: root.join(FOLDER), is_carried_over, index, log }
    }

    /// Lets later reads see all that any process has stored so far.
    pub(super) fn catch_up(&self) {
        self.index.lock().take_if(|index| index.catch_up(&self.folder).is_err());
    }

    /// The JSON of the reply. One that cannot be read is asked for again, so that is no error.
    pub(super) fn read(&self, key: &str) -> Option<String> {
        let is_carried_over = *self.is_carried_over.get_or_init(|| self.prepare());
        let old = || if is_carried_over { None } else { format_1::read(&self.root, key) };
        let mut index = self.index.lock();
        for _ in 0..TRIES {
            let found = match &mut *index {
                Some(index) => index.find(key),
                none => {
                    let index = none.insert(Index::default());
                    index.catch_up(&self.folder).and_then(|()| index.find(key))
                }
            };
            match found {
                Ok(reply) => return reply.or_else(old),
                Err(cause) if is_gone(&cause) => *index = None,
                Err(cause) => {
                    tracing::debug!("{}", StoreError::reading(&self.folder)(cause));
                    break;
                }
            }
        }
        old()
    }

    /// Neither step is needed for reading, so a cache that cannot be written still serves.
    fn prepare(&self) -> bool {
        let carried_over = format_1::carry_over(&self.root, &self.folder, 0);
        let tidied = merge::tidy(&self.folder);
        for cause in [&carried_over, &tidied].into_iter().filter_map(|it| it.as_ref().err()) {
            tracing::debug!("{cause}");
        }
        carried_over.is_ok()
    }

    pub(super) fn write(&self, key: &str, reply: &impl Serialize) -> Result<(), StoreError> {
        let write = || {
            let reply = &serde_json::value::to_raw_value(reply)?;
            let line = Entry { key, time: microseconds(SystemTime::now()), reply }.line()?;
            self.log.lock().append(&self.folder, &line)
        };
        write().map_err(StoreError::writing(&self.folder))
    }

    /// How many replies were stored before that time.
    pub fn count_before(&self, time: SystemTime) -> Result<usize, StoreError> {
        let mut times = merge::times(&self.folder).map_err(StoreError::reading(&self.folder))?;
        times.extend(format_1::times(&self.root)?);
        Ok(times.into_iter().filter(|stored| *stored < microseconds(time)).count())
    }

    /// Removes the replies that were stored before that time, and merges the rest into one file.
    pub fn remove_before(&self, time: SystemTime) -> Result<(), StoreError> {
        format_1::carry_over(&self.root, &self.folder, microseconds(time))?;
        merge::prune(&self.folder, microseconds(time))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::atomic::{AtomicBool, Ordering};

    use flawlab_core::seed;

    use super::super::files::list;
    use super::*;

    fn key(number: usize) -> String {
        seed::hash([&*number.to_string()])
    }

    /// Some replies are longer than the part of a table that is read line by line.
    fn reply(number: usize) -> String {
        format!(
            "{number}\n{}",
            "é".repeat(if number.is_multiple_of(7) { 5000 } else { number % 90 })
        )
    }

    fn read(store: &ReplyStore, number: usize) -> Option<String> {
        store.read(&key(number)).map(|json| serde_json::from_str(&json).unwrap())
    }

    fn write(store: &ReplyStore, number: usize) {
        store.write(&key(number), &reply(number)).unwrap();
    }

    #[test]
    fn many_processes_leave_few_files_and_the_latest_reply_to_each_request() {
        let root = tempfile::tempdir().unwrap();
        for process in 0..100 {
            let store = ReplyStore::new(root.path());
            assert_eq!(
                read(&store, 1000),
                Some(process).filter(|it| *it > 0).map(|it| it.to_string())
            );
            store.write(&key(1000), &(process + 1).to_string()).unwrap();
            (3 * process..3 * process + 3).for_each(|number| write(&store, number));
            assert!(list(&store.folder).unwrap().len() <= 20);
        }
        let store = ReplyStore::new(root.path());
        for number in 0..400 {
            assert_eq!(read(&store, number), (number < 300).then(|| reply(number)));
        }
    }

    #[test]
    fn a_log_that_is_cut_at_any_byte_keeps_its_whole_replies() {
        let root = tempfile::tempdir().unwrap();
        let writer = ReplyStore::new(root.path());
        (1..=2).for_each(|number| write(&writer, number));
        let log = list(&writer.folder).unwrap().remove(0).path;
        let whole = fs::read(&log).unwrap();
        let reader = ReplyStore::new(root.path());
        for length in whole.iter().position(|byte| *byte == b'\n').unwrap() + 1..=whole.len() {
            fs::write(&log, &whole[..length]).unwrap();
            reader.catch_up();
            assert_eq!(read(&reader, 1), Some(reply(1)));
            assert_eq!(read(&reader, 2), (length == whole.len()).then(|| reply(2)));
        }
    }

    #[test]
    fn a_damaged_line_of_a_table_costs_only_its_own_reply() {
        let root = tempfile::tempdir().unwrap();
        let store = ReplyStore::new(root.path());
        (0..60).for_each(|number| write(&store, number));
        store.remove_before(SystemTime::UNIX_EPOCH).unwrap();
        let table = list(&store.folder).unwrap().remove(0).path;
        let whole = fs::read_to_string(&table).unwrap();
        for damaged in (0..60).step_by(5) {
            fs::write(&table, whole.replace(&key(damaged), "\"")).unwrap();
            let store = ReplyStore::new(root.path());
            assert_eq!(Vec::from_iter((0..60).filter(|it| read(&store, *it).is_none())), [damaged]);
        }
    }

    #[test]
    fn what_is_no_file_of_replies_is_neither_in_the_way_nor_removed() {
        let root = tempfile::tempdir().unwrap();
        let store = ReplyStore::new(root.path());
        write(&store, 1);
        let [notes, folder] =
            ["log-train.jsonl", "table-0123456789abcdef.jsonl"].map(|name| store.folder.join(name));
        fs::write(&notes, "{}\n").unwrap();
        fs::create_dir(&folder).unwrap();
        store.remove_before(SystemTime::UNIX_EPOCH).unwrap();
        assert_eq!(read(&store, 1), Some(reply(1)));
        assert!(notes.exists() && folder.exists());
    }

    #[test]
    fn no_reply_is_lost_while_another_process_merges() {
        let (root, is_done) = (tempfile::tempdir().unwrap(), AtomicBool::new(false));
        let work = |first: usize| {
            let store = ReplyStore::new(root.path());
            (first..first + 150).for_each(|number| write(&store, number));
            store.catch_up();
        };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    ReplyStore::new(root.path()).remove_before(SystemTime::UNIX_EPOCH).unwrap();
                }
            });
            let writers = [0, 150].map(|first| scope.spawn(move || work(first)));
            let ends = writers.map(|writer| writer.join());
            is_done.store(true, Ordering::Relaxed);
            assert!(ends.iter().all(Result::is_ok));
        });
        let store = ReplyStore::new(root.path());
        write(&store, 300);
        for number in 0..=300 {
            assert_eq!(read(&store, number), Some(reply(number)));
            if number == 150 {
                ReplyStore::new(root.path()).remove_before(SystemTime::UNIX_EPOCH).unwrap();
            }
        }
    }

    #[test]
    fn replies_of_format_1_are_carried_over_with_their_age_or_else_read_in_place() {
        let root = tempfile::tempdir().unwrap();
        let old = root.path().join(format_1::FOLDER);
        let long_ago = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1000);
        for number in 0..40 {
            let key = key(number);
            let path = old.join(&key[..2]).join(format!("{}.json", &key[2..]));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let json =
                if number == 0 { Vec::new() } else { serde_json::to_vec(&reply(number)).unwrap() };
            fs::write(&path, json).unwrap();
            if number < 10 {
                fs::File::open(&path).unwrap().set_modified(long_ago).unwrap();
            }
        }
        let check = |first: usize| {
            let store = ReplyStore::new(root.path());
            (first..40).for_each(|number| assert_eq!(read(&store, number), Some(reply(number))));
            store
        };
        assert_eq!(ReplyStore::new(root.path()).count_before(SystemTime::now()).unwrap(), 40);
        assert!(!root.path().join(FOLDER).exists());
        // A file in the way of the new folder stands for a disk that cannot be written.
        fs::write(root.path().join(FOLDER), "").unwrap();
        check(1);
        fs::remove_file(root.path().join(FOLDER)).unwrap();
        let store = check(1);
        assert!(!old.exists() && list(&store.folder).unwrap().len() == 1);

        let later = long_ago + std::time::Duration::from_secs(1);
        assert_eq!(store.count_before(later).unwrap(), 9);
        store.remove_before(later).unwrap();
        assert_eq!(read(&check(10), 9), None);
    }
}
