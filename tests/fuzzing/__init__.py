"""Coverage-guided fuzzing. It needs `pip install atheris`, and is not part of CI.

python -m tests.fuzzing readers|text|saved CORPUS_FOLDER [-max_total_time=300]

Put samples in the corpus folder first; captures/*/input has some. Turn each crash into a test.
"""
