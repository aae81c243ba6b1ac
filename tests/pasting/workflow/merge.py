import time
from pathlib import Path

job = globals()["snakemake"]
held = b"x" * (150 << 20)
time.sleep(2)
Path(job.output[0]).write_text("".join(Path(name).read_text() for name in job.input))
