"""Programs that use a model give the same results with the adapter. The models are tiny."""

import importlib
import os

import numpy as np
import pytest
import transformers

from subword.transformers import AutoTokenizer
from tests.kinds import trained
from tests.samples import BERTS, ENGLISH, lines_of

needed = importlib.import_module if os.environ.get("CI") else pytest.importorskip
torch = needed("torch")
TEXTS = [line[: 30 + 7 * number] for number, line in enumerate(lines_of(ENGLISH)[20:28])]
SIZES = {"num_hidden_layers": 1, "num_attention_heads": 1, "hidden_size": 8}


def tiny(model_class, tokenizer, **options):
    torch.manual_seed(0)
    config = model_class.config_class(vocab_size=len(tokenizer), **SIZES, **options)
    return model_class(config).eval()


def bert(model_class, tokenizer):
    return tiny(model_class, tokenizer, intermediate_size=8, initializer_range=1.0)


def test_trainer_pads_by_itself_and_saves_the_tokenizer(both, tmp_path):
    losses = []
    for tokenizer in both(BERTS[0]):
        rows = [tokenizer(text) | {"label": number % 2} for number, text in enumerate(TEXTS)]
        arguments = transformers.TrainingArguments(
            tmp_path / str(len(losses)),
            max_steps=2,
            per_device_train_batch_size=4,
            report_to=[],
            use_cpu=True,
            disable_tqdm=True,
        )
        model = bert(transformers.BertForSequenceClassification, tokenizer)
        trainer = transformers.Trainer(model, arguments, None, rows, processing_class=tokenizer)
        losses.append(trainer.train().training_loss)
    assert losses[0] == losses[1] > 0
    again = transformers.AutoTokenizer.from_pretrained(tmp_path / "0" / "checkpoint-2")
    assert again(TEXTS) == tokenizer(TEXTS)


@pytest.mark.parametrize(
    ("task", "model_class", "options"),
    [
        ("fill-mask", "BertForMaskedLM", {}),
        ("fill-mask", "BertForMaskedLM", {"targets": ["cat", "unaffable"]}),
        ("token-classification", "BertForTokenClassification", {}),
        ("token-classification", "BertForTokenClassification", {"aggregation_strategy": "first"}),
        (
            "token-classification",
            "BertForTokenClassification",
            {"aggregation_strategy": "simple", "stride": 2},
        ),
        ("feature-extraction", "BertModel", {}),
        ("text-classification", "BertForSequenceClassification", {"batch_size": 2}),
    ],
)
def test_pipelines(task, model_class, options, both):
    texts, results = ["Johanson, of U.S.A., [MASK] unaffable 😀 cats.", TEXTS[3] + " [MASK]"], []
    for tokenizer in both(BERTS[0]):
        tokenizer.model_max_length = 10 if "stride" in options else 512
        model = bert(getattr(transformers, model_class), tokenizer)
        results.append(transformers.pipeline(task, model, tokenizer=tokenizer, **options)(texts))
    assert results[0] == results[1]
    assert all(results[0])


@pytest.mark.parametrize("stop", ["é", " the"])
def test_generate_with_stop_strings_and_a_streamer(stop, tmp_path):
    """The model is made to say a sentence, in which "é" is cut between two tokens."""
    trained("byte-level").save_pretrained(tmp_path)
    said = []
    for library in (AutoTokenizer, transformers.AutoTokenizer):
        tokenizer = library.from_pretrained(tmp_path)
        script = tokenizer.convert_tokens_to_ids(["a", "Ġa", "Ã", "©", "Ġthe", "Ġa", "Ġa"])
        streamer = transformers.TextIteratorStreamer(tokenizer, skip_prompt=True)
        model = tiny(transformers.GPT2LMHeadModel, tokenizer, bos_token_id=0, eos_token_id=0)
        model.generate(
            tokenizer("a", return_tensors="pt").input_ids,
            prefix_allowed_tokens_fn=lambda _, ids, script=script: [script[len(ids)]],
            max_new_tokens=6,
            stop_strings=[stop],
            tokenizer=tokenizer,
            streamer=streamer,
        )
        said.append(list(streamer))
    assert said[0] == said[1]
    assert "".join(said[0]) == {"é": " aé", " the": " aé the"}[stop]


def test_a_sentence_transformer(both, tmp_path):
    library = needed("sentence_transformers")
    ours, reference = both(BERTS[0])
    bert(transformers.BertModel, reference).save_pretrained(tmp_path / "model")
    reference.save_pretrained(tmp_path / "model")
    model = library.SentenceTransformer(str(tmp_path / "model"), device="cpu")
    model.max_seq_length = 12
    expected = model.encode(TEXTS, prompt="query: ")
    model[0].processor, model.max_seq_length = ours, 12
    assert model.tokenizer is ours
    assert np.array_equal(model.encode(TEXTS, prompt="query: "), expected)
    model.save(str(tmp_path / "saved"), create_model_card=False)
    again = library.SentenceTransformer(str(tmp_path / "saved"), device="cpu")
    assert np.array_equal(again.encode(TEXTS, prompt="query: "), expected)
