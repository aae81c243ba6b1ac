"""Marks the phases of Hugging Face's Trainer and of Lightning, by observing their methods.

Callback hooks would not do. Hugging Face has none before an evaluation or a save, and none for
an exception. Lightning has none after a save, and skips that of an epoch that it resumes. And a
callback that `run --python` added would show in the job's output and pickles.
"""
