//! Formulas, and the solver that decides them.

mod choices;
mod lemmas;
mod print;
mod process;
mod session;
mod sexp;
mod term;

pub use lemmas::with_lemmas;
pub use print::Printer;
pub use process::Pool;
pub use session::{Answer, Session, Strategy};
pub use sexp::Sexp;
pub use term::{FIRST_UNMODELLED_CHAR, Linear, Op, Sort, Term, Terms, View};
