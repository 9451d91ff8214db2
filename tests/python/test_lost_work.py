"""A truncated theory is noticed, and a stalled pipe blocks neither the timeout nor Ctrl-C."""

import os
import signal
import threading

import ilp
import pytest


def test_truncated_theory_causes_a_warning():
    text = str(ilp.learn("kb/birds.pl"))
    with pytest.warns(UserWarning, match="is incomplete"):
        ilp.Theory(text[: text.rindex("% applies")])


def test_timeout_and_sigint_end_a_read_from_a_stalled_pipe(tmp_path):
    pipe_path = tmp_path / "stalled.pl"
    os.mkfifo(pipe_path)
    with pytest.raises(ilp.Error, match="time limit"):
        ilp.learn(pipe_path, timeout=0.1)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        ilp.learn(pipe_path, timeout=60)
