//! What each of transformers' classes does, as of its version 5. The tests compare every row with `AutoTokenizer`.

use super::class::{Class, Extra, Pipeline, Renumbering};
use crate::formats::usage::Side;

pub const CLASSES: &[Class] = &[
    GENERIC,
    BERT,
    DISTILBERT,
    MPNET,
    ROBERTA,
    DEBERTA,
    XLM_ROBERTA,
    CAMEMBERT,
    ALBERT,
    DEBERTA_V2,
    T5,
    XLNET,
    LLAMA,
    CODE_LLAMA,
    GEMMA,
    GPT2,
    GPT_NEOX,
    QWEN2,
    QWEN3_5,
    COHERE,
    CLIP,
    WHISPER,
];

const BERT_FRAME: Option<[&str; 2]> = Some(["cls A sep", "cls A sep B:1 sep:1"]);
const ROBERTA_FRAME: Option<[&str; 2]> = Some(["cls A sep", "cls A sep sep B sep"]);
const START_AND_END_FRAME: Option<[&str; 2]> = Some(["bos A eos", "bos A eos eos B eos"]);
const SAME_IDS: Renumbering = Renumbering { before: "", replaced: 0, after: "" };

/// The generic class, for the model types that get it. The rows below say how they differ from it.
const GENERIC: Class = Class {
    names: "",
    model_types: "llama",
    overrules: "mistral mistral3 mistral_large4 mixtral ministral ministral3 pixtral voxtral voxtral_realtime \
        phi3 phi3_v phimoe llava llava_next vipllava smolvlm aria arctic chatlm fuyu jamba molmo molmo2 nemotron \
        modernbert modernbert-decoder internlm2 internlm3 minicpm3 minicpmv minimax_m2 ernie4_5 ernie4_5_moe \
        granite granitemoe granitemoehybrid granitemoeshared gpt_bigcode stablelm persimmon olmo2 olmo3 olmo_hybrid \
        flex_olmo glm glm4 glm4_moe glm4_moe_lite glm4v glm4v_moe glm_image glmasr got_ocr2 kimi_k25 kimi_linear \
        kosmos-2 umt5 pix2struct pegasus_x bigbird_pegasus nystromformer xlm-roberta-xl hyperclovax hyperclovax_vlm \
        h2ovl_chat iquestcoder mimo_v2_flash minicpm_ocr minicpmv4_6 minicpmv4_7 opencua openvla paddleocr_vl step3_vl \
        EvollaModel beam canary cohere_asr gradium_phonon_tts nemo_speechlm nvfp4 omniasr pocket_tts",
    pipeline: Pipeline::Own,
    needs_tokenizer_json: false,
    honours: "",
    refuses: "",
    roles: "",
    mask_takes_space: false,
    resets_flags: false,
    extra: Extra::Tokens(""),
    frame: None,
    padding_side: Side::Right,
    takes_type_ids: false,
};
const PLAIN: Class = Class { model_types: "", overrules: "", ..GENERIC };

pub const BERT: Class = Class {
    names: "Bert Electra MobileBert SqueezeBert ConvBert LayoutLM Lxmert DPRContextEncoder DPRQuestionEncoder",
    model_types: "bert distilbert electra mobilebert squeezebert convbert layoutlm lxmert dpr ernie megatron-bert \
        nomic_bert align blip bros chinese_clip flava git grounding-dino vilt visual_bert bark mm-grounding-dino \
        nezha qdqbert realm retribert tvp",
    pipeline: Pipeline::WordPiece,
    honours: "do_lower_case strip_accents tokenize_chinese_chars",
    roles: "unk=[UNK] sep=[SEP] pad=[PAD] cls=[CLS] mask=[MASK]",
    frame: BERT_FRAME,
    takes_type_ids: true,
    ..PLAIN
};
const DISTILBERT: Class = Class { names: "DistilBert", model_types: "", takes_type_ids: false, ..BERT };
const MPNET: Class = Class {
    names: "MPNet",
    model_types: "mpnet",
    roles: "bos=<s> eos=</s> unk=[UNK] sep=</s> pad=<pad> cls=<s> mask=<mask>",
    mask_takes_space: true,
    frame: ROBERTA_FRAME,
    ..DISTILBERT
};

pub const GPT2: Class = Class {
    names: "GPT2 CodeGen",
    model_types: "gpt2 opt gpt_neo gptj codegen phi starcoder2 dbrx blip-2 instructblip instructblipvideo emu3 jais2",
    pipeline: Pipeline::ByteLevel { nfc: false, pattern: None },
    honours: "add_prefix_space",
    refuses: "return_token_type_ids",
    roles: "bos=<|endoftext|> eos=<|endoftext|> unk=<|endoftext|>",
    ..PLAIN
};
const GPT_NEOX: Class = Class {
    names: "GPTNeoX",
    model_types: "gpt_neox mpt olmo olmoe mamba mamba2 falcon_mamba rwkv xlstm",
    pipeline: Pipeline::ByteLevel { nfc: true, pattern: None },
    honours: "add_prefix_space",
    roles: "bos=<|endoftext|> eos=<|endoftext|> unk=<|endoftext|> pad=<|padding|>",
    ..PLAIN
};
pub const ROBERTA: Class = Class {
    names: "Roberta Bart Longformer LED Mvp",
    model_types: "roberta roberta-prelayernorm bart longformer led mvp data2vec-text ibert clap bridgetower mra \
        florence2 lilt mega",
    refuses: "",
    roles: "bos=<s> eos=</s> unk=<unk> sep=</s> pad=<pad> cls=<s> mask=<mask>",
    frame: ROBERTA_FRAME,
    ..GPT2
};
const DEBERTA: Class = Class {
    names: "Deberta",
    model_types: "deberta",
    roles: "bos=[CLS] eos=[SEP] unk=[UNK] sep=[SEP] pad=[PAD] cls=[CLS] mask=[MASK]",
    takes_type_ids: true,
    ..ROBERTA
};
const QWEN2: Class = Class {
    names: "Qwen2",
    model_types: "qwen2_moe qwen2_vl qwen2_5_vl qwen2_5_omni qwen2_audio qwen3 qwen3_moe qwen3_next qwen3_vl \
        qwen3_vl_moe qwen3_omni_moe qwen3_asr internvl audioflamingo3 colqwen2 cosmos3_omni dots3_note fun_asr_nano \
        hunyuan_vl lighton_ocr llava_onevision1_5 moss_transcribe_diarize ovis2 qianfan_ocr vibevoice",
    overrules: "qwen2",
    pipeline: Pipeline::ByteLevel {
        nfc: true,
        pattern: Some(concat!(
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*",
            r"|\s*[\r\n]+|\s+(?!\S)|\s+"
        )),
    },
    honours: "add_prefix_space",
    roles: "eos=<|endoftext|> unk=<|endoftext|> pad=<|endoftext|>",
    resets_flags: true,
    ..PLAIN
};
const QWEN3_5: Class = Class {
    names: "Qwen3_5",
    model_types: "qwen3_5_text qwen4 qwen4_text qwen4_moe qwen4_moe_text",
    overrules: "qwen3_5 qwen3_5_moe qwen3_5_moe_text qwen4_exp",
    needs_tokenizer_json: true,
    resets_flags: false,
    ..QWEN2
};
const COHERE: Class = Class {
    names: "Cohere",
    model_types: "cohere cohere2 aya_vision",
    needs_tokenizer_json: true,
    roles: "bos=<BOS_TOKEN> eos=<|END_OF_TURN_TOKEN|> unk=<UNK> sep=<SEP> pad=<PAD> cls=<CLS> mask=<MASK_TOKEN>",
    padding_side: Side::Left,
    ..GPT_NEOX
};
const WHISPER: Class = Class {
    names: "Whisper",
    model_types: "whisper",
    needs_tokenizer_json: true,
    refuses: "language task predict_timestamps",
    ..GPT2
};
const CLIP: Class = Class {
    names: "CLIP",
    model_types: "clip clipseg xclip groupvit owlvit owlv2 oneformer aimv2 sam3 sam3_video omdet-turbo",
    pipeline: Pipeline::WordEnds,
    roles: "bos=<|startoftext|> eos=<|endoftext|> unk=<|endoftext|> pad=<|endoftext|>",
    frame: START_AND_END_FRAME,
    ..PLAIN
};

const XLM_ROBERTA: Class = Class {
    names: "XLMRoberta",
    model_types: "xlm-roberta xmod gte jina_embeddings_v3 metaclip_2 trocr",
    pipeline: Pipeline::Unigram {
        cleans: false,
        lowercase: false,
        renumbering: Renumbering { before: "bos pad eos unk", replaced: 3, after: "mask" },
    },
    frame: START_AND_END_FRAME,
    ..ROBERTA
};
const CAMEMBERT: Class = Class {
    names: "Camembert",
    model_types: "camembert",
    pipeline: Pipeline::Unigram {
        cleans: false,
        lowercase: false,
        renumbering: Renumbering { before: "<s>NOTUSED pad </s>NOTUSED unk <unk>NOTUSED", replaced: 1, after: "mask" },
    },
    mask_takes_space: true,
    extra: Extra::Tokens("<s>NOTUSED </s>NOTUSED <unk>NOTUSED"),
    ..XLM_ROBERTA
};
const ALBERT: Class = Class {
    names: "Albert",
    model_types: "albert yoso",
    pipeline: Pipeline::Unigram { cleans: true, lowercase: true, renumbering: SAME_IDS },
    honours: "do_lower_case keep_accents add_prefix_space",
    roles: "bos=[CLS] eos=[SEP] unk=<unk> sep=[SEP] pad=<pad> cls=[CLS] mask=[MASK]",
    frame: BERT_FRAME,
    ..PLAIN
};
const DEBERTA_V2: Class = Class {
    names: "DebertaV2",
    model_types: "deberta-v2",
    pipeline: Pipeline::UnigramWithSpaces,
    honours: "do_lower_case split_by_punct add_prefix_space",
    frame: BERT_FRAME,
    ..DEBERTA
};
const T5: Class = Class {
    names: "T5",
    model_types: "t5 mt5 switch_transformers musicgen musicgen_melody",
    pipeline: Pipeline::Unigram { cleans: false, lowercase: false, renumbering: SAME_IDS },
    roles: "eos=</s> unk=<unk> pad=<pad>",
    extra: Extra::Sentinels,
    frame: Some(["A eos", "A eos B eos"]),
    ..PLAIN
};
const XLNET: Class = Class {
    names: "XLNet",
    model_types: "xlnet",
    pipeline: Pipeline::Unigram { cleans: true, lowercase: false, renumbering: SAME_IDS },
    honours: "do_lower_case",
    roles: "bos=<s> eos=</s> unk=<unk> sep=<sep> pad=<pad> cls=<cls> mask=<mask>",
    mask_takes_space: true,
    extra: Extra::Tokens("<eop> <eod>"),
    frame: Some(["A sep cls:2", "A sep B:1 sep:1 cls:2"]),
    padding_side: Side::Left,
    ..PLAIN
};

const LLAMA: Class = Class {
    names: "Llama",
    model_types: "idefics idefics2",
    pipeline: Pipeline::Pieces { prefix_space: true },
    honours: "add_prefix_space legacy",
    roles: "bos=<s> eos=</s> unk=<unk>",
    padding_side: Side::Left,
    ..PLAIN
};
const CODE_LLAMA: Class = Class {
    names: "CodeLlama",
    model_types: "code_llama",
    needs_tokenizer_json: true,
    honours: "add_prefix_space",
    roles: "bos=<s> eos=</s> unk=<unk> prefix=▁<PRE> middle=▁<MID> suffix=▁<SUF> eot=▁<EOT> fill=<FILL_ME>",
    frame: Some(["bos A", "bos A bos:1 B:1"]),
    ..LLAMA
};
const GEMMA: Class = Class {
    names: "Gemma",
    model_types: "gemma gemma2 gemma3 gemma3_text gemma3n gemma3n_text recurrent_gemma shieldgemma2 t5gemma \
        diffusion_gemma zaya",
    pipeline: Pipeline::Pieces { prefix_space: false },
    honours: "",
    roles: "bos=<bos> eos=<eos> unk=<unk> pad=<pad> mask=<mask>",
    ..LLAMA
};

/// The classes that work on the text in Python, or frame it by a language or a layout, with their model types.
/// Not even a tokenizer.json says what they do.
pub const REFUSED: &[(&str, &str)] = &[
    ("Bartpho", "bartpho"),
    ("BertGeneration", "bert-generation"),
    ("BertJapanese", "bert-japanese"),
    ("Bertweet", "bertweet"),
    ("BioGpt", "biogpt"),
    ("BlenderbotSmall", "blenderbot-small"),
    ("ByT5", "byt5"),
    ("Canine", "canine"),
    ("Clvp", "clvp"),
    ("Cpm", "cpm"),
    ("CpmAnt", "cpmant"),
    ("CTRL", "ctrl"),
    ("Dia", "dia"),
    ("DPRReader", ""),
    ("Ergo", "ergo"),
    ("Esm", "esm"),
    ("FastSpeech2Conformer", "fastspeech2_conformer"),
    ("Flaubert", "flaubert"),
    ("FSMT", "fsmt"),
    ("GPTNeoXJapanese", "gpt_neox_japanese"),
    ("GPTSw3", "gpt-sw3"),
    ("LayoutLMv2", "layoutlmv2"),
    ("LayoutLMv3", "layoutlmv3"),
    ("LayoutXLM", "layoutxlm"),
    ("Luke", "luke"),
    ("M2M100", "m2m_100"),
    ("Marian", "marian"),
    ("MarkupLM", "markuplm"),
    ("MBart", "mbart"),
    ("MBart50", "mbart50"),
    ("Mgpstr", "mgp-str"),
    ("MLuke", "mluke"),
    ("MyT5", "myt5"),
    ("Nllb", "nllb nllb-moe"),
    ("Perceiver", "perceiver"),
    ("Phobert", "phobert"),
    ("PLBart", "plbart"),
    ("Pop2Piano", ""),
    ("ProphetNet", "prophetnet"),
    ("Rag", "rag"),
    ("RoCBert", "roc_bert"),
    ("RoFormer", "roformer"),
    ("SeamlessM4T", "seamless_m4t seamless_m4t_v2"),
    ("Siglip", "siglip"),
    ("Siglip2", "siglip2"),
    ("Speech2Text", "speech_to_text"),
    ("SpeechT5", "speecht5"),
    ("Tapas", "tapas"),
    ("Tipsv2", "tipsv2"),
    ("Udop", "udop"),
    ("Vits", "vits"),
    ("Wav2Vec2CTC", "wav2vec2 wav2vec2-bert wav2vec2-conformer hubert data2vec-audio unispeech unispeech-sat"),
    ("Wav2Vec2PhonemeCTC", "wav2vec2_phoneme"),
    ("XLM", "xlm"),
];
