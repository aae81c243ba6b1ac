"""What is masked and what is kept. In the tables, a secret stands between « and »."""

import re
import shlex
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobgauge._secrets import mask, mask_words, masked

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "Zq7" + "aB3dE5gH8jK1mN4pR6tV9wX2yC0fL"
HEX = "0123456789abcdef" * 2 + "01234567"
JWT = f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{RANDOM}"
PEM = "RSA PRIVATE" + " KEY-----"

COMMANDS = rf"""
env HF_TOKEN=«hunter2» python train.py
env WANDB_API_KEY=«{HEX}» OMP_NUM_THREADS=4 torchrun --nproc-per-node 8 train.py
env AWS_SECRET_ACCESS_KEY=«/K7MDENG/bPx+RfiCY» AWS_SESSION_TOKEN=«Fwo//x==» aws s3 ls
env PGPASSWORD=«pw» MYSQL_PWD=«letmein» DB_PASS=«letmein» SSHPASS=«letmein» psql
env 'DB_PASSWORD=«correct horse; battery»' ./job
env GITHUB_PAT=«letmein» TOKEN_2=«letmein» API_KEY_PROD=«x1» MY_SERVICE_KEY=«letmein» job
env SECRET_KEY_BASE=«letmein» PASSWORD_DB=«letmein» TOKEN_GITHUB=«{RANDOM}» FOO_KEY=«letmein» job
env HUGGING_FACE_HUB_TOKEN=«abc» NEPTUNE_API_TOKEN=«abc==» MLFLOW_TRACKING_PASSWORD=«123» job
python train.py --api-key «letmein» --max-tokens 512 --tokenizer=gpt2
python train.py --api_key=«letmein» --apiKey «letmein» --APIKEY=«letmein» --lr 3e-4
python train.py --hub_token «letmein» --hf-token=«letmein» --token «letmein» --push_to_hub
python train.py --password «123456» --passwd=«a» --client-secret '«two words»' -password «x»
python train.py --password «$ecret» --db-pass «letmein» --password «-a1b2c3d4e5f6»
python train.py --use-auth-token «letmein» --key «{HEX}» --wandb-key «letmein»
python train.py --auth «me:pw» --credentials=«me:pw» --passphrase «pässwörd»
python train.py wandb.api_key=«letmein» +db.password=«a,b» ++hub.token=«letmein» model.dim=8
python train.py 'db={{user:me,password:«letmein»}}' '+db.password=«two words»'
python train.py --config '{{"api_key": "«a b»", "max_tokens": 5, "db": {{"password":"«x\"y»"}}}}'
python train.py --config "{{'token': '«letmein»', 'lr': 0.1, 'secret': «12345»}}"
python train.py --model_args pretrained=gpt2,token=«letmein»,dtype=float16
python train.py --db postgres://me:«PASSWORD»@db/runs --cache redis://:«pw»@cache:6379/0
python train.py --db=postgresql+psycopg://me:«p@ss/w#rd»@db:5432/x mongodb://a:«12345»@h1,h2/x
python train.py --db amqp://me@example.org:«letmein»@broker/
python train.py --odbc 'Server=db;Uid=me;Pwd=«letmein»;Database=x'
python train.py --dsn 'host=db password=«letmein» user=me'
python train.py «hf_{RANDOM}» «sk-{RANDOM}» «sk-ant-api03-{RANDOM}» --x=«ghp_{RANDOM}»
python train.py «AKIA{"ABCDEFGH23456789"}» «{JWT}» «github_pat_11{RANDOM}» «xoxb-1-{RANDOM}»
python train.py --notify https://hooks.slack.com/services/«T0/B0/{RANDOM}»
python train.py --proxy me:«letmein»@proxy:3128 'root:«letmein»@tcp(db:3306)/x'
python train.py --opts DB.PASSWORD «letmein» SOLVER.LR 0.1
python train.py '--password=«{{LetMeIn}}»'
env AWS_ACCESS_KEY_ID=«minioadmin» SLACK_WEBHOOK_URL=«https://h/letmein» job
curl -fsSLu me:«letmein» https://h/
git clone https://«{HEX}»@example.org/a/b.git https://oauth2:«letmein»@example.org/a.git
git clone https://«{HEX}:x-oauth-basic»@example.org/a/b.git
wget 'https://h/data.tar?token=«letmein»&part=2' 'https://h/x?sv=2020&sig=«a%2Bb»&se=1'
wget 'https://h/x?X-Amz-Credential=«AK%2Fus»&X-Amz-Expires=60&X-Amz-Signature=«{HEX}»'
wget 'https://h/v1/models?key=«letmein»#top' --http-password=«letmein»
curl -H 'Authorization: Bearer «letmein»' -H 'Accept: text/plain' https://h/
curl -H 'X-Api-Key: «letmein»' --header 'PRIVATE-TOKEN: «letmein»' -H 'Cookie: «a=1; b=2»'
wget '--header=Authorization: Basic «bWU6cHc=»' https://h/
curl -s -u me:«letmein» https://h/ --proxy-user me:«letmein» -ume:«pw» --user=me:«pw»
curl -d 'user=me&password=«letmein»&next=1' https://h/
wandb login «{HEX}»
wandb login --relogin «letmein»
wandb login --host https://h «local-{HEX}»
huggingface-cli login --token «letmein» --add-to-git-credential
docker login -u me -p «letmein» registry.example.org
docker run -p 80:80 -e HF_TOKEN=«letmein» --env=API_KEY=«letmein» -u 1000:1000 image
apptainer exec --env A=1,HF_TOKEN=«letmein»,B=2 image.sif python
srun --export=ALL,HF_TOKEN=«letmein» -p gpu python train.py
mpirun -x HF_TOKEN=«letmein» -np 4 ./job
mysql -u root -p«letmein» -P 3306 runs
sshpass -p «letmein» ssh -p 22 node
redis-cli -a «letmein» ping
aws configure set aws_secret_access_key «letmein»
openssl rsa -passin pass:«letmein» -in key.pem
java -Djavax.net.ssl.keyStorePassword=«letmein» -jar job.jar
spark-submit --conf spark.hadoop.fs.s3a.secret.key=«letmein» job.py
jupyter lab --ServerApp.token=«letmein» --port 8888
sh -c 'HF_TOKEN=«letmein» python train.py --api-key «letmein» --epochs 3'
bash -lc 'export HF_TOKEN=«letmein»; export PASSWORD="«a b»" && python x.py'
bash -c "python x.py --password '«a b»' --token=\"«c d»\" | tee log"
bash -c 'curl -H "Authorization: Bearer «letmein»" -u "me:«a b»" h; wandb login «letmein»; ls'
bash -c 'job --password «a\ b» --next 1; TOKEN=«abc»&&job'
bash -c 'job --config "{{\"api_key\": \"«a b»\", \"n\": 1}}"'
ssh node 'HF_TOKEN=«letmein» python train.py'
sbatch --wrap 'HF_TOKEN=«letmein» python train.py'
sbatch '--wrap=HF_TOKEN=«letmein» python train.py'
python -c 'import os; os.environ["HF_TOKEN"] = "«letmein»"; login(token="«a b»", n=1)'
python -c 'wandb.login(key="«{HEX}»"); login("«{HEX}»"); get(u, auth=(«"me", "pw"»))'
python -c 'os.environ.setdefault("API_KEY", "«letmein»"); password = b"«x»"'
python -c 'HF_TOKEN: str = "«letmein»"; run(n=1)'
vllm serve m --api-key «key1abcdef» «key2abcdef» «token-abc123» «{RANDOM}/a==» --port 8000
sh -c 'vllm serve m --api-key "«key1abcdef»" «key2abcdef» "«key3abcdef»" && ls'
job --api-key «abc» train.py --token «abc» Qwen2-7B-Instruct --token «abc» org/model-7b1
job --api-key «abc» serve --token «abc» revision={HEX} --token «abc» /data/{HEX}
job postgres://me:«1234/abc»@db redis://:«12?ab»@cache mysql://a.b:«1,x/y»@db:3306/x
job http://me:«1234/abc»@proxy:3128 https://me:«1234/abc»@example.org/a.git
job ssh://me@example.org:«letmein»@host/a https://git:«let/mein»@host/a.git
lm_eval --model_args api_key=«hunter2abc»,model=gpt2,max_tokens=5
lm_eval --model_args password=«let,me,1n»,base_url=http://h/v1,token=«letmein»
job password=«let,mein» password=«let,mein==» --password=«let,mein=1» PASSWORD=«let,mein=1»
job --token «hunter2» --token «abcdefgh» HF_TOKEN=«secret» TOKEN=«123456» --pass «letmein»
job --password «forward» model.token=«hunter2» MODEL_TOKEN=«letmein» --key «hunter22»
job «hf_{"QwErTyUiOpAsDfGhJ" * 2}» --key «resnet50{RANDOM}» --context-token «{RANDOM}»

python run.py --max-tokens 512 --max_new_tokens=64 --num-tokens 1000000000 --tokens-per-batch 4096
python run.py --tokenizer=gpt2 --tokenizer_name bert-base-uncased tokenizer.path=a/b
python run.py --eos-token '</s>' --pad_token_id 0 --bos_token '<|begin_of_text|>' --unk-token UNK
python run.py --mask_token=[MASK] --placeholder_token sks --stop-token END --token '<cat-toy>'
python run.py --token-file path --token_path=/run/token --password-file pw.txt --api-key-env KEY
python run.py --token-dropout 0.1 --token_type word --secret-name db --max-token 4096
python run.py --use-auth-token --next-flag --use_auth_token True token=None --token -v
python run.py --sort-key name --key name --cache-key {HEX} --text_key sentence1 --keys a,b
python run.py --keep 3 --passes 2 --author x --pass 1 --bypass cache --two-pass yes --monkey see
python run.py --key_dim 64 --num_key_value_heads 8 --keyword attention --sig 0.05 --sigma 3
python run.py --no-password input.txt --password-stdin image --auth none --signature serving
env TOKENIZERS_PARALLELISM=false PWD=/home/me HF_HOME=/scratch HF_TOKEN_PATH=/x SSH_AUTH_SOCK=/s x
env GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp.json SSH_KEY=~/.ssh/id_rsa HF_TOKEN= job
python run.py --revision {HEX} {HEX} --run-id 550e8400-e29b-41d4-a716-446655440000
python run.py hf_hub_download_with_retries sk-learn-baseline-experiment-12 task-{RANDOM}
python token.py secret.txt /etc/passwd auth/login.py tokens/train.bin secrets.py:12
git clone ssh://git@host/a.git git@host:a/b.git https://me@host/a http://host:8080/a@b
apptainer pull docker://ubuntu:22.04@sha256:{HEX} 'http://[::1]:80/a@b' abfss://data@account/x
pip install git+https://host/a/b.git@v1.0 'https://h/x?page=2&sort_key=name'
docker run -u 1000:1000 -p 8080:80 -v /run/secret:/run/secret -e HF_TOKEN image
python run.py model:v1@latest ubuntu:22.04@sha256:{HEX} mailto:me@example.org --total-token 2000000
pip install git+ssh://git@github.com:me/r.git@main ssh://me@host:a/r.git@v1 ssh://git@host:r@v1
job postgres://db:5432/x?user=me@example.org http://host:8080/a/b.git@v1.0 http://h:80/p@1.2/x
job https://example.org:8443/me@example.org docker://registry:5000/image@sha256:{HEX}
job --context-token 131072 model.token=bpe model.token=char --pass forward --pass=backward
job --key resnet50v2 --key mobilenetv3 --key imagenet1k --key llama3-8b
job --only hf_DistilBertForQuestionAnswering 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
ssh login -p 2222 mkdir -p out
mysql -u root -p runs
srun -p gpu -u python -u train.py
wandb login --relogin
sh -c 'job --token $HF_TOKEN --api-key "${{KEY}}" --password=$(cat f) db://me:$PW@h'
python train.py 'wandb.api_key=${{oc.env:WANDB_API_KEY}}'
"""

TEXTS = rf"""
OperationalError: cannot connect to postgres://me:«letmein»@db:5432/x: timeout
HTTPError: 401 for url: https://h/v1?api_key=«letmein» (bad key)
Command '['job', '--api-key', '«a b»', '--n', '1']' returned non-zero exit status 1.
Command '['env', 'PASSWORD=«a b»', 'sh', '-c', 'TOKEN=«abc» job']' died
Command '['curl', '-u', 'me:«letmein»', '-H', 'Authorization: token «letmein»']' died
ValueError: Namespace(lr=0.1, api_key='«letmein»', token=«letmein», n=1)
{{'Authorization': 'Bearer «letmein»', 'Accept': '*/*'}}
Incorrect API key provided: «sk-proj-{RANDOM}». You can find it online.
invalid token: «letmein»
Invalid API key: «letmein»
bad password=«let(me», and {{'api_keys': [«'LETMEIN'»]}}
bad credentials, password=«p&ss,w0rd» for user me
sent Bearer «{RANDOM}» and got 401
machine h login me password «{RANDOM}»
api_key = "«letmein»"  # mine
token = '''«it's mine»'''
Client(api_key=SecretStr(«"letmein"»))
sh -c 'job --password '"'"'«a b»'"'"' --n 1'
sh -c 'job --password '\''«a b»'\'' --n 1'
job --password '«it'\''s mine»' --n 1
key is -----BEGIN {PEM}«MIIB\nAAAA\n»-----END {PEM} and no more
def f(api_key: str = "«hunter2GGG»", n: int = 1, auth: str|None="«letmein»"):
HF_TOKEN: str = '«letmein»'
password: Optional[str] = "«x»"
self.token: typing.Final[Union[str, bytes]] | None = b"«letmein»"
api_key: ApiKey = "«letmein»"; secret: SecretStr = Field(default=«"letmein"»)
password: «letmein» user="me", secret: «bWVtZQ==»
Incorrect API key provided: «hunter2abc»
the password you entered is: «letmein» and the token is not valid: «hunter2abc».
Command '['lm_eval', 'api_key=«hunter2abc»,model=gpt2']' died
token: «hunter2» token:«letmein» TOKEN: «letmein» hf_token: «letmein» access token: «letmein»

Unexpected token: foo
SyntaxError: Unexpected token: 'Foo'
token: prefill
token: sample
API key not found: set it first
def f(token: str | None = None, api_key: str = os.environ["KEY"], eos_token: str = "</s>"):
KeyError: 'x'
KeyError: 'token'
KeyError: 'api_key' is not in ['password', 'label']
jwt.exceptions.InvalidToken: Signature has expired
error: argument --api-key: expected one argument
error: --token is required
PermissionError: /etc/passwd: Permission denied
Missing key: encoder.layer1.weight
token = os.environ["HF_TOKEN"]; key = os.getenv("API_KEY"); password = getpass()
login(token=args.hf_token, api_key=self._key, password=cfg.db.password)
def login(token: str, password: Optional[str] = None):
get("https://h/x?token=" + token, headers={{"Authorization": f"Bearer {{token}}"}})
File "/usr/lib/python3/token.py", line 3, in next_token
12.5 ms/token, tokens=512, token: 17, forward pass: slow
CUDA out of memory. Tried to allocate 2.00 GiB (GPU 0; 79.15 GiB total capacity)
"""


def rows(table):
    for line in filter(None, table.splitlines()):
        yield re.sub("[«»]", "", line), re.sub("«(.*?)»", lambda m: "*" * min(len(m[1]), 3), line)


def test_commands():
    for line, expected in rows(COMMANDS):
        assert mask_words(shlex.split(line)) == shlex.split(expected)


def test_texts():
    for text, expected in rows(TEXTS):
        assert mask(text) == expected
        assert mask(f"before\n{text}\nafter") == f"before\n{expected}\nafter"


@pytest.mark.parametrize("wrap", [shlex.join, repr], ids=["script", "list"])
def test_a_command_inside_a_text(wrap):
    for line in filter(None, COMMANDS.splitlines()):
        text = wrap(shlex.split(re.sub("[«»]", "", line)))
        if "--opts" in line:  # A name with no option's dashes counts only in a real command.
            continue
        secrets = [secret for secret in re.findall("«(.*?)»", line) if len(secret) > 3]
        assert [secret for secret in secrets if secret in mask(text)] == [], mask(text)
        assert "«" in line or mask(text) == text


def test_data_is_masked_by_key_and_by_value():
    data = {
        "hfToken": "letmein",
        "password": 123456,
        "api_keys": ["letmein"],
        "credentials": {"db": "letmein"},
        "argv": ("job", "--token", "letmein"),
        "url": ValueError("db://me:letmein@h"),
        "db://me:letmein@h": 1,
    }
    kept = {"max_tokens": 512, "eos_token": "</s>", "token": None, "lr": 0.1, 3: "a\0\udc80"}
    assert masked(data | kept) == kept | {
        "hfToken": "***",
        "password": "***",
        "api_keys": ["***"],
        "credentials": {"db": "***"},
        "argv": ["job", "--token", "***"],
        "url": "db://me:***@h",
        "db://me:***@h": 1,
    }


PIECES = ["token", "--password", "key", "curl", "-u", "a://", "login", "wandb", RANDOM, "é", "***"]
PIECES += [*" =:@/'\"\\,;&?([{$\n", "hf_", "Bearer", "sshpass -p", "PRIVATE" + " KEY-----"]


@settings(max_examples=200, deadline=None, database=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), max_size=4))
def test_masking_again_changes_nothing(words):
    once = mask_words(words)
    assert len(once) == len(words)
    assert mask_words(once) == once
    assert [mask(mask(word)) for word in words] == [mask(word) for word in words]


def test_time_is_linear():
    """Each takes a fraction of a second of CPU time. Quadratic time would be a minute."""
    units = ["key=", "token=$A", "a://b:", "a://b:c/", "key='", "\\", "curl -u a", "key ", "hf_-"]
    units += ["'key=", "password=f(", "--key ", "a", "key=a,", "'", "-", "curl,-u,", "key=\\"]
    units += ["a:", "key=[", "token=env('", "key '"]
    units += ["key:a[", "key is ", "a://b:1/", "'token=abc,abc=1 ", '--token abc "a.', "a://b@c:"]
    for unit in units:
        text = unit * (200_000 // len(unit))
        before = time.process_time()
        mask(text), mask_words([text])
        assert time.process_time() - before < 4, unit
