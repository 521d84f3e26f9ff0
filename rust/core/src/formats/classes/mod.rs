//! transformers' tokenizer classes. A folder names one, and the class adds to the files what they do not say.
//!
//! `table` holds what each class does, as data. The other files carry it out.

mod choice;
mod class;
mod frame;
mod options;
mod pieces;
mod table;

pub(super) use choice::Choice;
pub(super) use class::{Class, Extra, Pipeline};
pub(super) use frame::frame;
pub(super) use options::{Options, check_agreement, follow_settings, set_stages};
pub(super) use pieces::{read_bpe_pieces, read_unigram_pieces};
pub(super) use table::{BERT, GPT2, ROBERTA};

/// For each kind of tokenizer class that loads, the names of the classes and the model types that imply it.
pub fn class_names() -> Vec<(Vec<String>, Vec<&'static str>)> {
    let names = |class: &Class| class.names.split_whitespace().map(|name| format!("{name}Tokenizer")).collect();
    let types =
        |class: &Class| class.model_types.split_whitespace().chain(class.overrules.split_whitespace()).collect();
    table::CLASSES.iter().map(|class| (names(class), types(class))).collect()
}
