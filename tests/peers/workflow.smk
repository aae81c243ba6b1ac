# Rules that a wrapper around their commands could change. Each leaves what it saw under out/.
shell.prefix("set -euo pipefail; greeting='from the prefix'; ")

ODD = ["plain", "a b", "it's \"$(touch made)\" `x`;,k=v\\", "-é"]
LONG = "/".join(str(7**power) for power in range(200, 207))


rule all:
    input:
        expand("out/{word}.word", word=[*ODD, LONG]),
        expand("out/{name}", name=["setting", "shadow", "script", "block", "timed"]),
        expand("out/{name}", name=["unset", "pipefail", "status", "signal", "consumer"]),


rule words:
    output:
        "out/{word}.word",
    log:
        "out/{word}.log",
    shell:
        """
        printf '%s\\n' {wildcards.word:q} "$greeting" |
            tr a-z A-Z >{output:q}
        cat >{log:q} <<'END'
$HOME 'single' "double"
END
        """


rule setting:
    output:
        "out/setting",
    threads: 2
    shell:
        "{{ echo $0 $- $SHELLOPTS; ls /proc/self/fd; grep ^Sig[BI] /proc/self/status; "
        "env | grep -v -e ^JOBGAUGE_ -e ^PYTHONPATH= | sort; }} >{output}; echo said on stdout"


rule shadow:
    output:
        "out/shadow",
    shadow:
        "minimal"
    shell:
        "ls -A >{output}"


rule script:
    output:
        "out/script",
    script:
        "script.py"


rule block:
    output:
        "out/{name,block}",
    run:
        held = b"x" * (200 << 20)
        shell("echo {rule} $greeting >{output}")


rule timed:
    output:
        "out/timed",
    benchmark:
        "benchmark.tsv"
    shell:
        "touch {output}"


rule unset:
    output:
        "out/unset",
    shell:
        "echo $nothing; touch {output}"


rule pipefail:
    output:
        "out/pipefail",
    shell:
        "false | true; touch {output}"


rule status:
    output:
        "out/status",
    shell:
        "touch {output}; exit 42"


rule signal:
    output:
        "out/signal",
    shell:
        "touch {output}; kill -USR1 $$"


# Snakemake kills the producer when the consumer fails.
rule producer:
    output:
        pipe("out/pipe"),
    shell:
        "echo >{output}; exec sleep 1000"


rule consumer:
    input:
        "out/pipe",
    output:
        "out/consumer",
    shell:
        "cat {input} >/dev/null; exit 3"
