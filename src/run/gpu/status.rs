//! Reads logs from the status buffer, so that the earliest records are reported even when the
//! device's room ran out.

use crate::back::wgsl::Status;
use crate::base::sorting::Sorting;
use crate::middle::typed::{Log, MessageId, Module};
use crate::run::outcome::Record;

/// Invocations race for room in a log, so one that overflowed holds an arbitrary sample. That
/// sample still bounds the earliest records, and a further run takes only those below the bound.
#[derive(Default)]
pub(super) struct Logs {
    /// For each log, records are taken below this pass and invocation.
    ends: [Option<(u32, u32)>; 2],
    /// Records from earlier runs, at the bound and beyond it.
    later: [Vec<Record>; 2],
    pub records: [Vec<Record>; 2],
}

impl Logs {
    /// The words at the start of the status buffer.
    pub fn header(&self) -> Vec<u32> {
        self.ends
            .iter()
            .flat_map(|end| {
                end.map_or([0, u32::MAX, 0], |(pass, invocation)| [0, pass, invocation])
            })
            .collect()
    }

    /// The pass and the invocation of a failure that an earlier run has found.
    pub fn known_failure(&self) -> Option<(u32, u32)> {
        self.ends[Log::Failures as usize]
    }

    /// Says whether the logs are complete. If not, the bounds are now tighter.
    pub fn read(&mut self, module: &Module, status: &Status, words: &[u32]) -> bool {
        let mut is_complete = true;
        for log in Log::ALL.into_iter().filter(|_| status.record_words > 0) {
            let (count, at) = (words[status.count(log)] as usize, log as usize);
            let record = |words: &[u32]| {
                let message = MessageId(words[2]);
                Record {
                    widest: Default::default(),
                    key: (words[0], words[1]),
                    message,
                    words: words[Status::RECORD_HEADER..][..module[message].words()].to_vec(),
                }
            };
            let mut records: Vec<Record> = words[status.records(log)..]
                .chunks(status.record_words)
                .take(count.min(log.capacity()))
                .map(record)
                .collect();
            records.order_by(|record| record.key);
            if count > log.capacity() {
                let end = records[log.kept() - 1].key;
                self.later[at] = records
                    .iter()
                    .filter(|record| record.key >= end)
                    .cloned()
                    .collect();
                (self.ends[at], is_complete) = (Some(end), false);
            } else {
                records.extend_from_slice(&self.later[at]);
            }
            self.records[at] = records;
        }
        is_complete
    }
}
