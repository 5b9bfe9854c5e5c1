"""Observes a test run from inside the project's interpreter.

It is put on PYTHONPATH and never installed. It needs only the standard library of Python 3.7, and
never imports `faultlens`. A plan (JSON, named by FAULTLENS_PLAN) says what to run; the answer is a
journal of one JSON event a line, so that a crash or a kill loses only the test it interrupts.
"""
