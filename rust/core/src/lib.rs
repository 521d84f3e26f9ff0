//! An exact, fast tokenizer engine for language models.
//!
//! It runs BPE, Unigram and WordPiece, and gives the same IDs as the library that each file was made for: tiktoken,
//! `tokenizers` or `sentencepiece`. A setting that it cannot honour exactly is refused at load.
//!
//! # Encode, count and decode
//!
//! A file is read into a [`Spec`](spec::Spec), which describes the tokenizer, and that is compiled into a
//! [`Tokenizer`]. The crate takes a vocabulary as bytes, and downloads nothing. This is GPT-2, from its list of merges:
//!
//! ```
//! use tokenwerk::decode::Skip;
//! use tokenwerk::formats::ranks;
//! use tokenwerk::spec::{Spec, known};
//! use tokenwerk::{Policy, Tokenizer};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../python/tokenwerk/vocab/gpt2-merges.txt");
//! let vocab = ranks::from_gpt2_merges(&std::fs::read(path)?)?;
//! let special_tokens = vec![("<|endoftext|>".to_owned(), 50256)];
//! let gpt2 = Tokenizer::new(Spec::from_ranks(vocab, known::GPT2, special_tokens))?;
//!
//! let plain = Policy::default();
//! let ids = gpt2.encode("Hello world", &plain)?;
//! assert_eq!(ids, [15496, 995]);
//! assert_eq!(gpt2.encoder().count("Hello world", &plain)?, 2);
//!
//! // Decoding gives bytes, since a token may hold only a part of a character.
//! assert_eq!(gpt2.decoder()?.decode(&ids, Skip::default())?, b"Hello world");
//!
//! // Text becomes a special token only where the policy allows it.
//! assert_eq!(gpt2.encode("<|endoftext|>", &plain)?.len(), 7);
//! assert_eq!(gpt2.encode("<|endoftext|>", &Policy::allow_all())?, [50256]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Load a model's file
//!
//! [`formats::read`] tells the format from the content: a tokenizer.json, a SentencePiece model, a rank file and so on.
//! Here it gets a tiny vocab.txt of BERT's kind. An [`Encoder`] also says where in the text each token lies.
//!
//! ```
//! use tokenwerk::formats::{self, Companions};
//! use tokenwerk::{Located, Policy, Tokenizer};
//!
//! let file = b"[UNK]\nthe\ntoken\n##s\n";
//! let (spec, _usage) = formats::read(file, &Companions::default(), None, Vec::new())?;
//! let tokenizer = Tokenizer::new(spec)?;
//!
//! let mut tokens = Located::default();
//! tokenizer.encoder().locate("The tokens", &Policy::default(), &mut tokens)?;
//! assert_eq!(tokens.ids, [1, 2, 3]);
//! assert_eq!(tokens.offsets, [[0, 3], [4, 9], [9, 10]]);
//! # Ok::<(), tokenwerk::Error>(())
//! ```
//!
//! # Train and save
//!
//! Long work takes a callback, which it calls often. Returning an error from it, such as [`Error::Interrupted`], stops
//! the work.
//!
//! ```
//! use tokenwerk::train::{Kind, Options, Trainer};
//! use tokenwerk::{Policy, Tokenizer, export};
//!
//! // Each of the 256 bytes is a token, which leaves room for two merges.
//! let mut trainer = Trainer::new(Options::new(Kind::Bpe, 258))?;
//! trainer.add_texts(&["low lower lowest".into()], |_progress| Ok(()))?;
//! let tokenizer = Tokenizer::new(trainer.finish(|_progress| Ok(()))?.spec)?;
//! assert_eq!(tokenizer.encode("low", &Policy::default())?, [257]);
//!
//! let tokenizer_json = export::to_tokenizer_json(tokenizer.spec(), None)?;
//! assert!(tokenizer_json.starts_with(b"{"));
//! # Ok::<(), tokenwerk::Error>(())
//! ```
//!
//! # Where to go next
//!
//! | To | Use |
//! |---|---|
//! | Encode many texts on several cores | [`Tokenizer::encode_batch`] |
//! | Truncate or chunk a text to a number of tokens | [`budget`] |
//! | Frame, truncate and pad a batch for a model | [`model_input`] |
//! | Turn a chat into the IDs that a model reads | [`chat`] |
//! | Decode IDs as a model produces them | [`decode::Stream`] |
//! | Tokenize files into shards of IDs | [`records`] and [`corpus`] |
//! | Tell why a call was refused | [`Error`] and [`limits`] |
//!
//! The repository's docs/architecture.md explains how the engine works.

#![deny(missing_docs)]

mod added;

pub mod budget;
pub mod cache;
pub mod chat;
pub mod corpus;
pub mod decode;
pub mod encode;
mod error;
pub mod export;
pub mod formats;
pub mod limits;
mod model;
pub mod model_input;
mod normalize;
mod parallel;
mod pattern;
mod python_json;
pub mod records;
pub mod simd;
pub mod spec;
mod split;
mod tables;
mod text;
mod tokenizer;
pub mod train;

pub use added::Policy;
pub use encode::{Encoder, Gate, Input, Located, Seam, Strategy};
pub use error::{Error, IoError, Message, Part, Place, Result};
#[doc(hidden)]
pub use model::bpe::tuned_live_merges;
pub use parallel::cores;
pub use tables::allocator::Allocator;
#[doc(hidden)]
pub use tables::memory;
pub use tables::rows::Rows;
pub use text::Text;
pub use tokenizer::Tokenizer;
