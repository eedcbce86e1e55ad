//! Results that are worked out once, and found again by the question that they answer.

use std::fmt;
use std::hash::Hash;
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use crate::Result;

/// A memo with this many answers starts afresh, so a long search holds no more than that.
const MOST_ANSWERS: usize = 1024;

/// Room for the answers about a usual kernel.
const USUAL_ANSWERS: usize = 24;

/// The answers of one pure function. A thread that finds it in use works the answer out itself,
/// so nobody waits, not even after a fork.
pub(crate) struct Memo<Question, Answer>(Mutex<FxHashMap<Question, Answer>>);

impl<Question: Eq + Hash, Answer: Clone> Memo<Question, Answer> {
    /// `work` of `question`, which must hold all that the answer depends on.
    pub fn answer(
        &self,
        question: Question,
        work: impl FnOnce(&Question) -> Result<Answer>,
    ) -> Result<Answer> {
        if let Some(known) = self.0.try_lock().ok().and_then(|all| all.get(&question).cloned()) {
            return Ok(known);
        }
        let answer = work(&question)?;
        if let Ok(mut all) = self.0.try_lock() {
            match all.len() {
                0 => all.reserve(USUAL_ANSWERS),
                MOST_ANSWERS.. => all.clear(),
                _ => {}
            }
            all.insert(question, answer.clone());
        }
        Ok(answer)
    }
}

impl<Question, Answer> Default for Memo<Question, Answer> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<Question, Answer> fmt::Debug for Memo<Question, Answer> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Memo")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn works_an_answer_out_once_until_it_is_full() {
        let (memo, mut asked) = (Memo::<usize, usize>::default(), Vec::new());
        let questions = [7, 7].into_iter().chain(100..100 + MOST_ANSWERS).chain([7]);
        for question in questions {
            let double = |&question: &usize| {
                asked.push(question);
                Ok(2 * question)
            };
            assert_eq!(memo.answer(question, double).unwrap(), 2 * question);
        }
        assert_eq!(asked.iter().filter(|&&question| question == 7).count(), 2);
    }
}
