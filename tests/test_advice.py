"""What a message advises works in the call that gave it. `cli/test_advice.py` has the commands."""

# ruff: noqa: E501  (a row of a table is one line)

import ast
import logging
import re
import shutil
import warnings
from pathlib import Path

import pytest

import subword
from subword import SubwordError, SubwordWarning
from tests import advice

# Each line: words of a message, and after `::` code that gets it. The names are those of `subword`,
# of the tokenizers and files in `tests.advice`, and of `_SHORTHAND`.
_SHORTHAND = """
A, B, LINES = "a.txt", "b.txt", advice.LINES
WP, BPE, BYTES = WordPieceTrainer, BPETrainer, ByteLevelTokenizer()
data = TokenDataset.open("data", wp)
edit = advice.edit
"""
READING = r"""
give documents="records" :: Corpus.from_texts(["a"], documents=<<"files"|"records">>)
Give a list              :: c = Corpus.from_texts(<<iter|list>>("ab")); list(c); list(c)
For texts in memory      :: list(Corpus<<|.from_texts>>([{"text": "a"}]))
use Corpus.from_texts    :: count_words(<<|Corpus.from_texts>>(["the cat sat"]))
Say which is meant       :: corpus_report(<<|Corpus.from_texts>>(["a.txt", "c.txt"]))
Say which is meant       :: corpus_report(<<|Corpus>>(["a.txt", "held/*.txt"]))
as in field='m.c'        :: list(Corpus.from_texts([{"m": {"c": "a"}}]<<|, field="m.c">>))
pass one column          :: wp.encode_batch([{"text": "a"}<<|["text"]>>])
pass one split or column :: wp.encode_batch({"text": ["a"]}<<|["text"]>>)
put one text in a list   :: WP().train_from_iterator(<<"a a"|["a a"]>>)
"""
TRAINING = r"""
Did you mean 'vocab_size' :: WP(<<vocab_sise|vocab_size>>=200)
"" for none              :: WP(continuing_subword_prefix=<<None|"">>)
limit_alphabet (         :: WP(vocab_size=40<<|, limit_alphabet=10>>).train(A)
a smaller vocab_size     :: WP(<<|vocab_size=200>>).train(A)
a smaller vocab_size     :: wp.train_new_from_iterator(LINES, <<3000|200>>)
{'unk_token': '<?>'}     :: WP(special_tokens=<<["?"]|{'unk_token': '<?>'}>>).train(A)
needs a ByteLevel        :: BPE(vocab_size=300, superwords=0.1, pre_tokenizer=<<BasicTokenizer()|BYTES>>).train(A)
with MetaspaceTokenizer  :: BPE(byte_fallback=True<<|, pre_tokenizer=MetaspaceTokenizer()>>).train(A)
strip_accents=False      :: WP(pre_tokenizer=BasicTokenizer.bert(<<|strip_accents=False>>)).train("accents.txt")
pattern="qwen35"         :: BPE(pre_tokenizer=ByteLevelTokenizer(pattern=<<"gpt2"|"qwen35">>)).train("hindi.txt")
max_word_length=None     :: WP(long_words="drop"<<|, max_word_length=None>>).train("long.txt")
max_word_length=None     :: WordTrainer(<<|max_word_length=None>>).train("long.txt")
with max_token_length    :: BPE(max_word_length=None<<|, max_token_length=50>>).train_from_iterator(["acgt" * 600] * 2)
use do_lower_case=False  :: BasicTokenizer(never_split=["Ab", "ab"]<<|, do_lower_case=False>>)
Pass do_lower_case=False :: PatternTokenizer(r"[A-Z]|\S", do_lower_case=<<True|False>>)
Pass strip_accents=False :: PatternTokenizer(r"[é]|\S", strip_accents=<<True|False>>)
List them instead        :: ByteLevelTokenizer(pattern=r"[<<[:digit:]|0-9>>]+|\D")
with WordCounts.limited  :: patch("subword.training.engine.MAX_NODES", 900); WP().train_from_counts(count_words(A)<<|.limited(99)>>)
the same special_tokens  :: s = ["[UNK]", "@@"]; WP(special_tokens=s).train_from_counts(count_words(A<<|, special_tokens=s>>))
{'de': 'de.txt'}         :: WP(vocab_size=200).train_balanced(<<[A, B]|{"a": A, "b": B}>>, alpha=0.3)
or alpha (               :: WP(vocab_size=200).train_balanced({"a": A, "b": B}<<|, alpha=0.3>>)
Give either parallel     :: WP(vocab_size=200).train_balanced({"a": A, "b": B}<<|, parallel={"a": B, "b": B}>>)
with new_tokens          :: extend(wp, A<<|, new_tokens=5>>)
pass it as terms=        :: extend(wp, <<|terms=>>["zebra"])
add_tokens makes such    :: <<extend(wp, terms=|wp.add_tokens(>>["New York"])
or subword.extend        :: <<wp.vocab["zebra"] = 1|extend(wp, terms=["zebra"])>>
Use get_vocab()          :: wp.<<vocab|get_vocab()>>["zebra"] = 1
as vocab_sizes=[...]     :: compare(corpus=A, <<vocab_size=200|vocab_sizes=[200]>>)
as heldout=              :: compare(corpus="few.txt"<<|, heldout=B>>)
leave vocab_sizes out    :: compare({"a": wp}, B<<, vocab_sizes=[9]|>>)
rename the one           :: compare({<<"bpe"|"mine">>: wp}, B, corpus=A, vocab_sizes=[200])
add the algorithm        :: compare(corpus=A, objective="length"<<|, algorithms=["unigram"]>>)
give no by               :: corpus_report(A, tokenizer=wp<<, by="characters"|>>)
"""
ENCODING = r"""
{'pad_token': '<pad>'}   :: wp.add_special_tokens(<<["<pad>"]|{'pad_token': '<pad>'}>>)
use add_tokens(tokens,   :: wp.<<add_special_tokens(["@@"])|add_tokens(["@@"], special_tokens=True)>>
must be a list of names  :: wp.model_input_names = <<"input_ids"|["input_ids", "attention_mask"]>>
needs a special token to :: WP(template="start", special_tokens=["[UNK]"<<|, "<s>">>]).train(A)
to end with, such as </s> :: WP(template="end", special_tokens=["[UNK]"<<|, "</s>">>]).train(A)
return_tensors="pt"      :: wp("a"<<|, return_tensors="pt">>).to("cpu")
Pass what calling        :: align_labels(<<dict|>>(wp(["a"], is_split_into_words=True)), [1])
Align first, then pad    :: e = wp([["a"], ["a", "b"]], is_split_into_words=True); <<e.update(wp.pad(e));|>> align_labels(e, [[1], [1, 2]]); wp.pad(e)
label_all_pieces=True    :: align_labels(wp(["a"], is_split_into_words=True), [1], continuation={1: 2}<<|, label_all_pieces=True>>)
Tags go with words       :: align_labels(wp(["a"]<<|, is_split_into_words=True>>), [1])
set sequence_index=0     :: align_answers(wp(["a"]), [(0, 1)]<<|, sequence_index=0>>)
Pass truncation=True     :: wp.model_max_length = 13; wp("a " * 20<<|, truncation=True>>)
of text_target: pass     :: wp("a", text_pair_target="c"<<|, text_target="b">>)
of text: pass both       :: wp(<<|"a", >>text_pair="b", text_target="c")
needs max_length         :: wp("a", padding="max_length"<<|, max_length=9>>)
= tokenizer.eos_token    :: <<|byte.pad_token = byte.eos_token; >>byte(["a", "a b"], padding=True)
Pass padding=True        :: wp(["a", "a b"], return_tensors="np"<<|, padding=True>>)
and truncation=True if   :: wp(["a", "a b c"], return_tensors="np", padding="max_length", max_length=4<<|, truncation=True>>)
For lists of words       :: wp([["a", "b", "c"]]<<|, is_split_into_words=True>>)
remove it before         :: wp.pad({"input_ids": [[7]]<<, "text": ["a"]|>>}, return_tensors="np")
without max_length       :: wp("a", truncation=True<<|, max_length=9>>)
without truncation=True  :: wp("a", max_length=9, padding=True<<|, truncation=True>>)
without padding="max_l   :: wp.pad({"input_ids": [[7]]}, max_length=9<<|, padding="max_length">>)
return_overflowing_tok   :: wp("a", max_length=9, stride=1<<|, truncation=True, return_overflowing_tokens=True>>)
without padding=True     :: wp("a", pad_to_multiple_of=8<<|, padding=True>>)
without return_tensors   :: wp("a", dtype="int32"<<|, return_tensors="np">>)
Call the tokenizer itself :: wp<<.encode|>>("a", return_offsets_mapping=True)
For several, call        :: wp<<.tokenize|>>(["a", "b"])
pass dropout (BPE)       :: bpe.encode_batch(["a"], seed=1<<|, dropout=0.1>>)
or alpha (Unigram)       :: uni.encode_batch(["a"], seed=1<<|, alpha=0.1>>)
tokenizer: pass dropout  :: bpe.encode_batch(["a"], <<alpha|dropout>>=0.1)
Pass a list              :: wp.convert_ids_to_tokens(<<0|[0]>>, skip_special_tokens=True)
remove those first       :: wp.decode([7<<, -100|>>])
name with subword.load   :: Masker(<<"wp"|load("wp")>>)
"""
FILES = r"""
pattern or pre_tokenizer :: load("wp", pre_tokenizer=BasicTokenizer()<<, pattern="a"|>>)
Pass do_lower_case to    :: load("cased"<<|, do_lower_case=False>>)
Pass do_lower_case to    :: edit("wp/tokenizer_config.json", do_lower_case=False); load("wp"<<|, do_lower_case=False>>)
Pass add_bos_token to    :: edit("byte/tokenizer_config.json", add_bos_token=True); load("byte"<<|, add_bos_token=True>>)
pass dropout= to         :: edit("bpe/tokenizer.json", model=bpe.blueprint.model.to_json() | {"dropout": <<0.1|None>>}); load("bpe").encode_batch(["a"], dropout=0.1)
"""
PRETRAINING = r"""
to TokenDataset.from_cor :: TokenDataset.<<open(["data", "data"])|from_corpus([A, B], wp, "both")>>
give a smaller max_len   :: TokenDataset.open("data", wp, max_length=<<2**31 - 1|8>>)[[0] * 9999]
give rank too            :: patch("subword.pretraining.batches._process_group", lambda: (0, 2)); mlm_batches(data, wp, world_size=3<<|, rank=0>>)
See steps_per_epoch      :: b = mlm_batches(data, wp, epochs=None); <<len(b)|b.steps_per_epoch>>
Leave out rank and       :: mlm_batches(data, wp<<, rank=0, world_size=2|>>).as_dataset()
{0: 0.3, 1000: 0.15}     :: mlm_batches(data, wp, mask_rate={<<|0: 0.3, 1000: 0.15>>})
or its as_dataset()      :: <<MLMCollator(|mlm_batches(data, >>wp, mask_rate={0: 0.3, 9: 0.1})<<|.as_dataset()>>
tokenize them            :: MLMCollator(wp, return_tensors="np")([<<{"text": "a"}|wp("a")>>])
that are not masked      :: MLMCollator(wp, return_tensors="np")([<<mlm_batches(data, wp).as_dataset()[0]|wp("a")>>])
its attention_mask       :: wp.pad_token = wp.sep_token; MLMCollator(wp, return_tensors="np")([wp("a", padding="max_length", max_length=9, return_attention_mask=<<False|True>>)])
the loader shuffle=False :: from torch.utils.data import DataLoader; list(DataLoader(mlm_batches(data, wp, mask_rate={0: 0.3, 9: 0.1}).as_dataset(), 32, shuffle=<<True|False>>))
set tokenizer.mask_token :: <<|bare.mask_token = "[UNK]"; >>Masker(bare)
needs word_ids           :: e = plain("the cat"); Masker(plain, whole_word=True)(e.input_ids<<|, word_ids=e.word_ids()>>)
use padding=True         :: Masker(wp)(wp(["a", "a b"]<<|, padding=True>>).input_ids)
is for examples="packed" :: mlm_batches(data, wp, separator=False<<|, examples="packed">>)
Set tokenizer.sep_token  :: <<|masked.sep_token = "[PAD]"; >>mlm_batches(TokenDataset.from_texts(LINES, masked), masked, examples="packed")
use examples="documents" :: mlm_batches(TokenDataset.from_texts(LINES, masked), masked, examples=<<"packed"|"documents">>)
with separator=False     :: mlm_batches(TokenDataset.from_texts(LINES, masked), masked, examples="packed"<<|, separator=False>>)
set tokenizer.eos_token  :: <<|masked.eos_token = "[PAD]"; >>causal_batches(TokenDataset.from_texts(LINES, masked), masked, max_length=8)
or a string of a list    :: mlm_batches(TokenDataset.from_texts(<<LINES|["A b.\nC d.\nE f.\nG h."] * 9>>, wp), wp, examples="pairs")
use examples="packed"    :: mlm_batches(TokenDataset.from_texts(LINES, wp), wp, examples=<<"pairs"|"packed">>)
Choose with `columns`    :: to_arrays({"x": [[1]], "text": ["a"]}<<|, columns=["x"]>>)
Pass one of the splits   :: from datasets import Dataset; to_arrays({"train": Dataset.from_dict({"x": [[1]]})}<<|["train"]>>)
use to_arrays            :: save_arrays(<<|to_arrays>>({"x": [[1], [1, 2]]}), "out")
"""
ADAPTER = r"""
Pass a Tokenizer         :: SubwordTokenizer(<<|wp>>)
or use from_pretrained   :: SubwordTokenizer<<(vocab_file="wp/vocab.txt")|.from_pretrained("wp")>>
Use AutoTokenizer.from_p :: AutoTokenizer<<()|.from_pretrained("wp")>>
add_special_tokens=False :: SubwordTokenizer(wp)("a", sanitize_control_tokens=True<<|, add_special_tokens=False>>)
Use save_pretrained      :: SubwordTokenizer(wp).<<save_vocabulary|save_pretrained>>("out")
own AutoTokenizer        :: import transformers; <<|transformers.>>AutoTokenizer.from_pretrained("wp", tokenizer_type="bert")
"""
TABLES = [READING, TRAINING, ENCODING, FILES, PRETRAINING, ADAPTER]
CALLS = [
    tuple(part.strip() for part in line.split(" :: "))
    for table in TABLES
    for line in table.strip().split("\n")
]


def troubles_of(code, caplog, monkeypatch):
    """Every warning that the code gives, and its error if it has one."""
    names = {name: getattr(subword, name) for name in subword.__all__}
    names |= {"advice": advice, "patch": monkeypatch.setattr}
    used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    for name in used | {"wp"}:
        if Path(name, "tokenizer.json").exists():
            names[name] = subword.load(name)
    if used & {"SubwordTokenizer", "AutoTokenizer"}:
        exec("from subword.transformers import AutoTokenizer, SubwordTokenizer", names)
    exec(_SHORTHAND, names)
    errors = []
    caplog.clear()
    with warnings.catch_warnings(record=True) as caught, caplog.at_level(logging.WARNING):
        warnings.simplefilter("always")
        try:
            exec(code, names)
        except SubwordError as error:
            errors.append(str(error))
    warned = [str(each.message) for each in caught if each.category is SubwordWarning]
    return warned + [each.message for each in caplog.records if each.name == "subword"] + errors


@pytest.mark.parametrize(("words", "code"), CALLS, ids=[words for words, _ in CALLS])
def test_a_call_is_mended_as_advised(words, code, tmp_path, tmp_path_factory, monkeypatch, caplog):
    folder = advice.workshop(tmp_path_factory.getbasetemp())
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    before, after = advice.before_and_after(code)
    (message,) = {text for text in troubles_of(before, caplog, monkeypatch) if words in text}
    assert not advice.FLAG.search(re.sub(r"\(-.*?\)", "", message)), "Python has no flags"
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    left = troubles_of(after, caplog, monkeypatch)
    assert [text for text in left if words in text or "Training stopped" not in text] == []
