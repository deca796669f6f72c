"""What each of transformers' tokenizer classes assumes where the files say nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from subword.encoding.blueprint import WITHOUT_TYPE_IDS
from subword.encoding.calls.call import INPUT_NAMES

GENERIC_CLASS = "PreTrainedTokenizerFast"


@dataclass(frozen=True)
class Family:
    """The defaults of a class. None stands for what must be guessed from the files."""

    roles: Mapping[str, str] | None = None
    inputs: tuple[str, ...] | None = WITHOUT_TYPE_IDS
    # Without a tokenizer.json, the class itself is the pipeline. These say which we can stand for.
    older_files: tuple[str, ...] = ()  # "plain", "sentencepiece" or "ranks"
    frame: str | None = None  # "bert", "roberta", "end", or "ends" as add_bos_token says
    padding_side: str | None = None
    sentinels: int = 0  # the default of `extra_ids`
    fairseq_ids: bool = False  # <s> <pad> </s> <unk> come first, and <mask> last
    legacy: bool = True  # the default of that setting: whether a space follows a special token
    follows_file: bool = False  # it takes no part of the pipeline from tokenizer_config.json
    keeps_prefix: bool = False  # add_prefix_space does not change the `▁` of its tokenizer.json
    model_types: str = ""  # those of config.json that imply the class


def _roles(**tokens: str) -> dict[str, str]:
    return {f"{role}_token": token for role, token in tokens.items()}


_END = "<|endoftext|>"
_BERT = _roles(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_LLAMA = _roles(bos="<s>", eos="</s>", unk="<unk>")
_ROBERTA = _LLAMA | _roles(sep="</s>", pad="<pad>", cls="<s>", mask="<mask>")
_GPT2 = _roles(bos=_END, eos=_END, unk=_END)
_BRACKETED_ENDS = _BERT | _roles(bos="[CLS]", eos="[SEP]")
_TYPES_LAST = (*WITHOUT_TYPE_IDS, "token_type_ids")
_PLAIN = ("plain",)
_SENTENCEPIECE = ("sentencepiece",)
_ANY_FILES = (*_PLAIN, *_SENTENCEPIECE, "ranks")

_NO_CLASS = Family(inputs=None, older_files=_ANY_FILES)
_OTHER_CLASS = Family(inputs=None)
_GENERIC = Family({}, older_files=_ANY_FILES, follows_file=True)

_FAMILIES = {
    "Bert": Family(
        _BERT,
        INPUT_NAMES,
        _PLAIN,
        "bert",
        model_types="bert convbert electra ernie layoutlm megatron-bert mobilebert nomic_bert "
        "squeezebert",
    ),
    "DistilBert": Family(_BERT, WITHOUT_TYPE_IDS, _PLAIN, "bert", model_types="distilbert"),
    "MPNet": Family(
        _ROBERTA | _roles(unk="[UNK]"), older_files=_PLAIN, frame="roberta", model_types="mpnet"
    ),
    "Roberta": Family(
        _ROBERTA,
        older_files=_PLAIN,
        frame="roberta",
        model_types="roberta roberta-prelayernorm bart data2vec-text ibert longformer",
    ),
    "GPT2": Family(
        _GPT2,
        older_files=_PLAIN,
        frame="ends",
        model_types="gpt2 gpt_neo gptj codegen opt phi starcoder2",
    ),
    "XLMRoberta": Family(
        _ROBERTA,
        older_files=_SENTENCEPIECE,
        frame="roberta",
        fairseq_ids=True,
        model_types="xlm-roberta xmod",
    ),
    "T5": Family(
        _roles(eos="</s>", unk="<unk>", pad="<pad>"),
        older_files=_SENTENCEPIECE,
        frame="end",
        sentinels=100,
        keeps_prefix=True,
        model_types="t5 mt5 switch_transformers",
    ),
    "Llama": Family(
        _LLAMA, older_files=_SENTENCEPIECE, frame="ends", padding_side="left", legacy=False
    ),
    "Gemma": Family(
        _roles(bos="<bos>", eos="<eos>", unk="<unk>", pad="<pad>", mask="<mask>"),
        padding_side="left",
        model_types="gemma gemma2 gemma3 gemma3_text",
    ),
    "CodeLlama": Family(padding_side="left"),
    "Cohere": Family(padding_side="left", model_types="cohere cohere2"),
    "XLNet": Family(padding_side="left", model_types="xlnet"),
    "Whisper": Family(_GPT2, model_types="whisper"),
    "GPTNeoX": Family(_GPT2 | _roles(pad="<|padding|>"), model_types="gpt_neox mamba mpt olmo"),
    "Qwen2": Family(_roles(eos=_END, unk=_END, pad=_END), model_types="qwen2 qwen2_moe qwen3"),
    "CLIP": Family(_GPT2 | _roles(bos="<|startoftext|>", pad=_END), model_types="clip"),
    "Albert": Family(_BRACKETED_ENDS | _roles(unk="<unk>", pad="<pad>"), model_types="albert"),
    "Camembert": Family(_ROBERTA, model_types="camembert"),
    "Deberta": Family(_BRACKETED_ENDS, _TYPES_LAST, model_types="deberta"),
    "DebertaV2": Family(_BRACKETED_ENDS, _TYPES_LAST, model_types="deberta-v2"),
    "PreTrained": replace(_GENERIC, model_types="modernbert"),
    "TokenizersBackend": _GENERIC,
}
_SAME_AS = {
    **dict.fromkeys(["ConvBert", "Electra", "LayoutLM", "MobileBert", "SqueezeBert"], "Bert"),
    **dict.fromkeys(["Bart", "Longformer"], "Roberta"),
    "MT5": "T5",
}
# If the files of these model types name LlamaTokenizer, transformers does not believe them.
NOT_LLAMAS = (
    "EvollaModel arctic aria beam bigbird_pegasus canary chatlm cohere_asr ernie4_5 ernie4_5_moe "
    "flex_olmo fuyu glm glm4 glm4_moe glm4_moe_lite glm4v glm4v_moe glm_image glmasr got_ocr2 "
    "gpt_bigcode gradium_phonon_tts granite granitemoe granitemoehybrid granitemoeshared "
    "h2ovl_chat hyperclovax hyperclovax_vlm internlm2 internlm3 iquestcoder jamba kimi_k25 "
    "kimi_linear kosmos-2 llava llava_next mimo_v2_flash minicpm3 minicpm_ocr minicpmv "
    "minicpmv4_6 minicpmv4_7 minimax_m2 ministral ministral3 mistral mistral3 mistral_large4 "
    "mixtral modernbert modernbert-decoder molmo molmo2 nemo_speechlm nemotron nvfp4 "
    "nystromformer olmo2 olmo3 olmo_hybrid omniasr opencua openvla paddleocr_vl pegasus_x "
    "persimmon phi3 phi3_v phimoe pix2struct pixtral pocket_tts smolvlm stablelm step3_vl umt5 "
    "vipllava voxtral voxtral_realtime xlm-roberta-xl "
)
# For these, AutoTokenizer takes the model's own class, whatever the files name. Each has the
# options of the ByteLevelTokenizer that splits as that class does, if there is one.
FORCED_SPLITTING: dict[str, dict[str, Any]] = {
    "qwen2": {"pattern": "qwen2", "nfc": True},
    **{
        name: {"pattern": "qwen35", "nfc": True}
        for name in ("qwen3_5", "qwen3_5_moe", "qwen3_5_moe_text", "qwen4_exp")
    },
    "hyperclovax_vision_v2": {"pattern": "gpt2"},
    "siglip2": {},
}


def _short_name(tokenizer_class: str) -> str:
    """`BertTokenizerFast` gives `Bert`."""
    return tokenizer_class.removesuffix("Fast").removesuffix("Tokenizer")


def is_llama(tokenizer_class: str) -> bool:
    return _short_name(tokenizer_class) == "Llama"


def class_for_model(stated: str | None, model_type: str | None) -> str | None:
    """The class that the files state, or else that config.json's `model_type` implies, if known."""
    if stated:
        return GENERIC_CLASS if is_llama(stated) and model_type in NOT_LLAMAS.split() else stated
    for name, family in _FAMILIES.items():
        if model_type in family.model_types.split():
            return GENERIC_CLASS if family.follows_file else f"{name}Tokenizer"
    return None


def family_of(tokenizer_class: str | None) -> Family:
    """The defaults of a class of transformers, by its name."""
    if not tokenizer_class:
        return _NO_CLASS
    name = _short_name(tokenizer_class)
    return _FAMILIES.get(_SAME_AS.get(name, name), _OTHER_CLASS)
