import hashlib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from truthrange.randomness import Streams


def test_a_stream_is_fixed_by_its_seed_and_name_in_every_process_and_release():
    entropy = int(hashlib.sha256(b"(7, 'training 0', 'ir')").hexdigest()[:32], 16)
    expected = np.random.default_rng(entropy).random()
    assert Streams(np.int64(7)).within("training 0")("ir").random() == expected


@given(st.lists(st.tuples(st.integers(0, 3), st.text("a/1", max_size=3)), unique=True))
def test_other_seeds_names_and_scopes_give_other_numbers(keys):
    draws = [Streams(seed)(name).random() for seed, name in keys]
    draws += [Streams(seed).within(name)("").random() for seed, name in keys]
    assert len(set(draws)) == len(draws)
