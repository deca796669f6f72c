"""Under a block mask, a packed document gets the logits that it would have alone."""

import pickle

import pytest
import transformers

from bpe import BPETrainer
from subword import ByteLevelTokenizer, SubwordError, TokenDataset, causal_batches, mlm_batches
from tests.kinds import ROBERTAS
from tests.pretraining.with_torch import torch
from tests.samples import ENGLISH, lines_of, quietly

TEXTS = [line[: 9 + 7 * number] for number, line in enumerate(lines_of(ENGLISH)[:14])]
SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
DECODER = {"num_key_value_heads": 2, "head_dim": 8}
SLIDING = {"sliding_window": 4, "layer_types": ["sliding_attention", "full_attention"]}
MODELS = {
    "bert": {},
    "roberta": {},
    "modernbert": {"local_attention": 8, "cls_token_id": 2, "sep_token_id": 3},
    "llama": DECODER,
    "mistral": DECODER | {"sliding_window": 4},
    "qwen3": DECODER | SLIDING | {"use_sliding_window": True},
}


@pytest.fixture(scope="module")
def robertas():
    with quietly():
        options = {"pre_tokenizer": ByteLevelTokenizer(), "special_tokens": ROBERTAS}
        return BPETrainer(vocab_size=400, **options).train_from_iterator(TEXTS)


def model_of(kind, tokenizer, attention="sdpa"):
    ids = {"pad_token_id": tokenizer.pad_token_id, "bos_token_id": 2, "eos_token_id": 3}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), num_hidden_layers=2, **ids, **SIZES, **MODELS[kind]
    )
    is_decoder = "head_dim" in MODELS[kind]
    maker = transformers.AutoModelForCausalLM if is_decoder else transformers.AutoModelForMaskedLM
    torch.manual_seed(0)
    model = maker.from_config(config, attn_implementation=attention).eval().requires_grad_(False)
    for weights in model.parameters():
        weights.normal_(0, 0.5)  # large, so that attention matters
    return model, causal_batches if is_decoder else mlm_batches


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize(
    ("kind", "is_told"),
    [*((kind, True) for kind in MODELS), ("bert", False), ("roberta", False), ("llama", False)],
)
def test_logits(wordpiece, robertas, kind, is_told, attention):
    torch.set_num_threads(1)
    tokenizer = robertas if kind in ("roberta", "llama") else wordpiece
    model, batches_of = model_of(kind, tokenizer, attention)
    dataset = TokenDataset.from_texts(TEXTS, tokenizer)
    options = {"examples": "documents", "max_length": 64, "shuffle": False, "return_tensors": "pt"}
    plain = next(batches_of(dataset, tokenizer, **options))
    batches = batches_of(dataset, tokenizer, block_mask=not is_told or model.config, **options)
    examples = pickle.loads(pickle.dumps(batches.as_dataset()))
    packed = model(**next(batches)).logits
    loaded = next(iter(torch.utils.data.DataLoader(examples, 32)))
    assert torch.equal(model(**loaded).logits, packed)
    assert packed.isfinite().all()
    for row, ids in enumerate(plain["input_ids"]):
        length = plain["attention_mask"][row].sum()
        starts = torch.nonzero(plain["position_ids"][row, :length] == 0).ravel().tolist()
        for start, stop in zip(starts, [*starts[1:], length], strict=True):
            alone = model(ids[None, start:stop]).logits[0]
            assert torch.allclose(packed[row, start:stop], alone, atol=1e-4)
    kept = plain["attention_mask"] == 1
    assert not torch.allclose(packed[kept], model(**plain).logits[kept], atol=1e-2)


@pytest.mark.parametrize("kind", ["bert", "llama"])
def test_half_precision(wordpiece, kind):
    model, batches_of = model_of(kind, wordpiece)
    dataset = TokenDataset.from_texts(TEXTS, wordpiece)
    options = {"examples": "documents", "max_length": 64, "return_tensors": "pt"}
    told, untold = (
        model.bfloat16()(**next(batches_of(dataset, wordpiece, block_mask=mask, **options))).loss
        for mask in (model.config, True)
    )
    assert told.item() == pytest.approx(untold.item(), rel=0.01)


def test_what_a_block_mask_cannot_do_is_refused(wordpiece):
    dataset = TokenDataset.from_texts(TEXTS, wordpiece)
    model, _ = model_of("bert", wordpiece)
    flash = transformers.BertConfig(attn_implementation="flash_attention_2")
    for message, options in {
        'for examples="documents"': {"examples": "packed"},
        "google": {"field_names": "google"},
        "give model.config": {"block_mask": model},
        "not flash_attention_2": {"block_mask": flash},
        "linear_attention": {"block_mask": transformers.Qwen3NextConfig()},
    }.items():
        with pytest.raises(SubwordError, match=message):
            mlm_batches(
                dataset, wordpiece, **{"examples": "documents", "block_mask": True} | options
            )
