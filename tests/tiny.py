"""A made-up corpus, and tiny seeded checkpoints of the real architectures."""

import json
import random

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

COMMON = "the a of and to in is it was for on with as at by this that from we they".split()  # noqa: SIM905
OWN = [
    "dog rain bus mum chips pub footy tea shed mate daft bloke telly cheers".split(),  # noqa: SIM905
    "delve tapestry robust foster pivotal realm nuanced leverage holistic seamless".split(),  # noqa: SIM905
]
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
}


def text(label, seed=0, sentences=6):
    rng = random.Random(f"{label}/{seed}")
    return " ".join(
        " ".join(rng.choices(COMMON + OWN[label] * 2, k=rng.randint(8, 12))).capitalize() + "."
        for _ in range(sentences)
    )


def corpus(topics=200, start=0):
    return [
        {"id": f"{label}-{n}", "text": text(label, n), "label": label, "topic": f"t{n}"}
        for n in range(start, start + topics)
        for label in (0, 1)
    ]


def write_jsonl(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    path.write_text("".join(lines), "utf-8")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _tokenizer(template, specials):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    tokenizer.decoder = decoders.ByteLevel()
    specials = ["<s>", "<pad>", "</s>", *specials]
    trainer = trainers.BpeTrainer(
        vocab_size=520,
        special_tokens=specials,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([row["text"] for row in corpus(30)], trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        template, special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    return hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>")


def build_checkpoints(root):
    sizes = SIZES | {"vocab_size": 520}
    framed, bare = _tokenizer("<s> $A </s>", []), _tokenizer("$A", [])
    with_sentinels = _tokenizer("$A </s>", [f"<extra_id_{n}>" for n in range(40)])
    llama = hf.LlamaConfig(**sizes | {"hidden_size": 64}, initializer_range=0.2)
    deberta = hf.DebertaV2Config(
        **sizes, relative_attention=True, position_buckets=16, pos_att_type=["p2c", "c2p"]
    )
    t5 = hf.T5Config(
        vocab_size=520,
        d_model=16,
        d_ff=32,
        d_kv=8,
        num_layers=1,
        num_heads=2,
        decoder_start_token_id=1,
    )
    labelled = hf.BertConfig(**sizes, id2label={0: "Fake", 1: "Real"}, initializer_range=0.3)
    plans = {
        "bert": (hf.BertModel, hf.BertConfig(**sizes), framed),
        "roberta": (
            hf.RobertaModel,
            hf.RobertaConfig(**sizes, max_position_embeddings=514),
            framed,
        ),
        "electra": (hf.ElectraModel, hf.ElectraConfig(**sizes, embedding_size=32), framed),
        "deberta": (hf.DebertaV2Model, deberta, framed),
        "classifier": (hf.BertForSequenceClassification, labelled, framed),
        "observer": (hf.LlamaForCausalLM, llama, bare),
        "performer": (hf.LlamaForCausalLM, llama, bare),
        "t5": (hf.T5ForConditionalGeneration, t5, with_sentinels),
    }
    for seed, (name, (architecture, config, tokenizer)) in enumerate(plans.items()):
        torch.manual_seed(seed)
        architecture(config).save_pretrained(root / name)
        tokenizer.save_pretrained(root / name)
    return root


def default_recipe(checkpoints):
    """The shipped default recipe, on tiny checkpoints."""
    lines = ['extends = "default"', "calibration = { pairs = 120, false_alarms = 0.05 }"]
    profiles = ["chat-profile", "base-profile"]
    lines += [f"shortcuts = [{{ tokens = 24, without = {profiles}, errors = 0.05 }}]"]
    lines += ['documents = { tagger = "tagger", texts = 60, false_alarms = 0.05 }']
    stages = {"roberta-draft": 30, "tagger-draft": 10, "tagger": 70, "roberta": 30}
    for name, steps in (stages | {"electra-draft": 30, "electra": 30, "bert": 60}).items():
        kind, base = "mixed" if "tagger" in name else "matched", name.removesuffix("-draft")
        lines += [
            f"[detectors.{name}]",
            "learning_rate = 0.005",
            f'batches = {{ kind = "{kind}", steps = {steps}, batch_tokens = 512 }}',
        ]
        if name in ("roberta-draft", "electra-draft", "bert"):
            lines += [f'checkpoint.name = "{checkpoints / base}"', "layers = 1"]
        lines += ["adapter = false"] if name == "roberta-draft" else []
    for name in profiles:
        lines += [f"[detectors.{name}]", f'checkpoint.name = "{checkpoints / "observer"}"']
        lines += ["pairs = 60"]
    return "\n".join(lines)
