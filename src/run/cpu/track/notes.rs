//! Faults that are worth a note only if they reach a result. Each value carries a mark, which stands
//! for the faults that have gone into it.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::base::diagnostic::Code;
use crate::base::sorting::Sorting;
use crate::middle::typed::Id;
use crate::run::cpu::findings::Moment;
use crate::run::outcome::Invocation;

/// Events that are told apart at one place, places in one mark, and marks in all.
const EVENTS_AT_A_PLACE: u32 = 16;
const PLACES_IN_A_MARK: usize = 8;
const MARKS: usize = 1 << 16;

/// A set of events. 0 is the empty one.
pub(crate) type Mark = u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    OutOfBounds {
        index: u32,
        length: u32,
    },
    /// An index within a value or an element.
    PastEnd,
    DivisionByZero,
    NotFinite {
        is_nan: bool,
    },
    Undefined,
    Unwritten {
        index: u32,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub node: Id,
    pub fault: Fault,
    pub by: Invocation,
    place: usize,
}

#[derive(Clone, Debug)]
struct Place {
    count: u64,
    events: u32,
    latest: Mark,
}

type Events = SmallVec<[u32; PLACES_IN_A_MARK]>;

#[derive(Clone, Debug)]
pub(crate) struct Notes {
    pub events: Vec<Event>,
    places: Vec<Place>,
    place_numbers: FxHashMap<(Id, Code), usize>,
    /// By mark: at most one event of each place, in order.
    sets: Vec<Events>,
    marks: FxHashMap<Events, Mark>,
    unions: FxHashMap<(Mark, Mark), Mark>,
    reached: FxHashSet<Mark>,
}

impl Fault {
    pub fn code(self) -> Code {
        match self {
            Fault::OutOfBounds { .. } | Fault::PastEnd => Code::OutOfBounds,
            Fault::DivisionByZero => Code::DivisionByZero,
            Fault::NotFinite { .. } => Code::NotFinite,
            Fault::Undefined => Code::UndefinedValue,
            Fault::Unwritten { .. } => Code::UnwrittenRead,
        }
    }

    /// Whether WGSL defines no result after it. Ops lean on the rules for the others on purpose.
    pub fn is_undefined(self) -> bool {
        matches!(self, Fault::NotFinite { .. } | Fault::Undefined)
    }
}

impl Default for Notes {
    fn default() -> Notes {
        Notes {
            events: Vec::new(),
            places: Vec::new(),
            place_numbers: FxHashMap::default(),
            sets: vec![Events::new()],
            marks: FxHashMap::from_iter([(Events::new(), 0)]),
            unions: FxHashMap::default(),
            reached: FxHashSet::default(),
        }
    }
}

impl Notes {
    /// The mark of a fault in one lane.
    pub(in crate::run::cpu) fn record(
        &mut self,
        now: &Moment,
        node: Id,
        fault: Fault,
        lane: usize,
    ) -> Mark {
        if now.module[node].origin.file != 0 && !fault.is_undefined() {
            return 0;
        }
        let place = *self
            .place_numbers
            .entry((node, fault.code()))
            .or_insert_with(|| {
                self.places.push(Place {
                    count: 0,
                    events: 0,
                    latest: 0,
                });
                self.places.len() - 1
            });
        self.places[place].count += 1;
        // Spare invocations seldom reach a result, so they leave room for the others.
        let room = EVENTS_AT_A_PLACE * if now.is_spare(lane) { 1 } else { 2 };
        if self.places[place].events < room {
            self.places[place].events += 1;
            self.events.push(Event {
                node,
                fault,
                by: now.invocation(now.first + lane as u32),
                place,
            });
            self.places[place].latest =
                self.mark_of(Events::from_elem(self.events.len() as u32 - 1, 1));
        }
        self.places[place].latest
    }

    fn mark_of(&mut self, events: Events) -> Mark {
        *self.marks.entry(events).or_insert_with_key(|events| {
            self.sets.push(events.clone());
            self.sets.len() as Mark - 1
        })
    }

    #[inline]
    pub fn union(&mut self, a: Mark, b: Mark) -> Mark {
        if a == 0 || b == 0 || a == b {
            a | b
        } else {
            self.merge(a.min(b), a.max(b))
        }
    }

    fn merge(&mut self, a: Mark, b: Mark) -> Mark {
        if let Some(&known) = self.unions.get(&(a, b)) {
            return known;
        } else if self.unions.len() >= MARKS {
            return a;
        }
        let mut all: Vec<u32> = [a, b]
            .iter()
            .flat_map(|&mark| self.sets[mark as usize].clone())
            .collect();
        all.order_by(|&event| (self.events[event as usize].place, event));
        all.dedup_by_key(|event| self.events[*event as usize].place);
        // What is undefined matters most, since it can make a result wrong.
        all.order_by(|&event| (!self.events[event as usize].fault.is_undefined(), event));
        let merged = self.mark_of(all.into_iter().take(PLACES_IN_A_MARK).collect());
        self.unions.insert((a, b), merged);
        merged
    }

    /// For a finite value that an infinity has led to, as in `1 / (1 + exp(x))`.
    pub fn without_infinities(&mut self, mark: Mark) -> Mark {
        let is_kept =
            |&event: &u32| !matches!(self.events[event as usize].fault, Fault::NotFinite { .. });
        let kept = self.sets[mark as usize]
            .iter()
            .copied()
            .filter(is_kept)
            .collect();
        self.mark_of(kept)
    }

    /// Says that a value with a mark is a result.
    #[inline]
    pub fn reach(&mut self, mark: Mark) {
        if mark != 0 {
            self.reached.insert(mark);
        }
    }

    /// For each place, the first event that has reached a result, and how many there were in all.
    pub fn reaching(&self) -> Vec<(&Event, u64)> {
        let mut events: Vec<u32> = self
            .reached
            .iter()
            .flat_map(|&mark| self.sets[mark as usize].clone())
            .collect();
        events.order_by(|&event| (self.events[event as usize].place, event));
        events.dedup_by_key(|event| self.events[*event as usize].place);
        let events = events.into_iter().map(|event| &self.events[event as usize]);
        events
            .map(|event| (event, self.places[event.place].count))
            .collect()
    }

    /// The first event in a mark after which WGSL defines no result.
    pub fn undefined(&self, mark: Mark) -> Option<&Event> {
        let mut events = self.sets[mark as usize]
            .iter()
            .map(|&event| &self.events[event as usize]);
        events.find(|event| event.fault.is_undefined())
    }
}
