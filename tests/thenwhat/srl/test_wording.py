"""An event's text says what its sentence says."""

import pytest

import thenwhat
from thenwhat.types import OrderingInput


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Otto was robbed.", "Otto was robbed"),
        ("Otto got promoted.", "Otto got promoted"),
        ("The roof might have been mended.", "The roof might have been mended"),
        ("Otto was caught and fined.", "Otto was fined"),
        ("Otto was questioned and confessed.", "Otto confessed"),
        ("Ida did not eat or drink.", "Ida did not drink"),
        ("they hadnt locked the gate", "they had not locked the gate"),
        ("Ida doesn`t swim.", "Ida does not swim"),
        ("Ida couldn´t sleep.", "Ida could not sleep"),
        ("THEY SHAN'T PASS.", "THEY SHALL NOT PASS"),
        ("We ain't paying.", "We are not paying"),
        ("I ain't ready.", "I am not ready"),
        ("She'd written a book.", "She had written a book"),
        ("She'd write a book.", "She would write a book"),
        ("She promised she'd come.", "she would come"),
        ("She'd come home early.", "She had come home early"),
        ("She's written a book.", "She has written a book"),
        ("She's writing a book.", "She is writing a book"),
        ("It's late.", "It is late"),
        ("Ida is going to sell the boat.", "Ida is going to sell the boat"),
        ("Ida handed the keys back.", "Ida handed the keys back"),
    ],
)
def test_the_last_event_reads(sentence, expected):
    assert thenwhat.events(sentence)[-1].text == expected


def test_had_is_no_modal():
    [event] = thenwhat.events("They'd eaten the pie.")
    assert [argument.role for argument in event.arguments] == ["ARG0", "ARG1"]


def test_a_spelt_out_predicate_is_still_found_in_its_text():
    text = "It's late. We ain't ready."
    assert OrderingInput.of(thenwhat.events(text), text).trigger_spans == [(2, 4), (14, 16)]
