import pytest
import torch

from tests.taggers import write_bert, write_treebank
from thenwhat.srl.frames import Frame, Labelled, Span, WordKind
from thenwhat.srl.propbank import read_propbank
from thenwhat.srl.tagger.distillation import StudentObjective, TeacherObjective
from thenwhat.srl.tagger.objective import TaggerConfig, TaggerObjective

UNLABELLED = [
    Labelled(text.split(), [], []) for text in ("Bo slept", "Cy ate and Al woke the whole street .")
]


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    return write_treebank(tmp_path_factory.mktemp("data")) / "propbank" / "ewt.train.conll"


@pytest.fixture(scope="module")
def gold(treebank):
    return read_propbank(treebank, nouns=True)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return str(write_bert(tmp_path_factory.mktemp("bert")))


@pytest.fixture
def teacher(gold, tiny_roberta):
    torch.manual_seed(0)
    return TeacherObjective(gold, TaggerConfig(str(tiny_roberta), head_width=12))


@pytest.fixture
def student(gold, bert, teacher):
    return StudentObjective(
        gold, TaggerConfig(bert, head_width=8, freeze_embeddings=False), teacher
    )


def log_probabilities(objective, sentence):
    """Of one sentence, with no padding: its kinds, and its tags with each word as the predicate."""
    inputs, head, count = objective.encode([sentence]), objective.model.head, len(sentence.words)
    states = objective.model.encoder(inputs.ids).last_hidden_state[:, inputs.word_starts[0]]
    tags = head.roles(states, inputs.lengths, torch.zeros(count, dtype=int), torch.arange(count))
    return head.kind_logits(states[0]).log_softmax(-1), tags.log_softmax(-1)


def plain_gold_loss(objective, sentence):
    kinds, tags = log_probabilities(objective, sentence)
    loss = -sum(kinds[i, kind] for i, kind in enumerate(sentence.kinds))
    for frame in sentence.frames:
        names = ["O"] * len(sentence.words)
        for role, start, end in frame.spans:
            for i in range(start, end):
                names[i] = f"B-{role}" if i == start else f"I-{role}"
        loss -= sum(tags[frame.verb, i, objective.tags.index(tag)] for i, tag in enumerate(names))
    return loss


def test_nouns_have_frames_only_on_request(treebank, gold):
    with_nouns, without = gold[6], read_propbank(treebank)[6]
    assert (with_nouns.kinds[-1], without.kinds[-1]) == (WordKind.NOUN, WordKind.OTHER)
    assert with_nouns.frames == [
        *without.frames,
        Frame(4, (Span("ARG0", 2, 4), Span("V", 4, 5)), is_noun=True),
    ]


def test_a_tagger_of_verbs_keeps_the_four_kinds_of_older_checkpoints(treebank, bert):
    objective = TaggerObjective(read_propbank(treebank), TaggerConfig(bert))
    assert objective.model.head.kind_logits.out_features == 4


def test_roberta_reads_each_word_after_a_space(teacher):
    inputs = teacher.encode([Labelled(["woke", "ate"], [], [])])
    assert inputs.ids.shape == (1, 4)  # without its space, each would be spelt out


def test_the_teachers_loss_is_the_plain_cross_entropy(teacher, gold):
    examples = [gold[0], gold[6], gold[-1]]
    loss = teacher.model.eval()(**teacher.collate(examples).inputs)
    torch.testing.assert_close(loss, sum(plain_gold_loss(teacher, each) for each in examples))


def test_the_students_loss_is_the_plain_cross_entropy(student, teacher, gold):
    student.model.eval()
    teacher.model.head.kind_logits.bias[WordKind.NOUN] += 0.3
    expected, is_predicate = 1.4 * plain_gold_loss(student, gold[6]), []
    for sentence in UNLABELLED:
        kinds, tags = log_probabilities(student, sentence)
        teacher_kinds, teacher_tags = map(torch.exp, log_probabilities(teacher, sentence))
        expected -= (teacher_kinds * kinds).sum()
        for i, kind in enumerate(teacher_kinds):
            is_predicate.append(kind[WordKind.VERB] + kind[WordKind.NOUN] > 0.4)
            if is_predicate[-1]:
                expected -= (teacher_tags[i] * tags[i]).sum()
    assert any(is_predicate) and not all(is_predicate)
    batch = student.collate([UNLABELLED[0], gold[6], UNLABELLED[1]])
    torch.testing.assert_close(student.model(**batch.inputs), expected)


def test_only_the_student_learns_even_from_a_batch_without_predicates(student, teacher):
    teacher.model.head.kind_logits.bias[WordKind.OTHER] = 100
    student.model.train()(**student.collate(UNLABELLED).inputs).backward()
    assert not any(module.training for module in teacher.model.modules())
    for name, parameter in student.model.named_parameters():
        assert (parameter.grad is None) == name.startswith("teacher.")


def test_the_loss_creates_no_tensor_on_the_default_device(student, gold):
    inputs = student.collate([*UNLABELLED, gold[6]]).inputs
    expected = student.model.eval()(**inputs)
    with torch.device("meta"):
        assert student.model(**inputs) == expected
    for value in inputs.values():
        assert all(tensor.is_meta for tensor in value.to(torch.device("meta")))


def test_the_loss_is_summed_in_fp32_from_bf16_encoders(student, teacher, gold):
    teacher.model.head.kind_logits.bias[WordKind.VERB] = 3  # so that rounding moves no predicate
    inputs = student.collate([*UNLABELLED, gold[6]]).inputs
    expected = student.model.eval()(**inputs)
    student.model.encoder.bfloat16()
    teacher.model.encoder.bfloat16()
    torch.testing.assert_close(student.model(**inputs), expected, rtol=0.01, atol=0)
