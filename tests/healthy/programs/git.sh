# Makes a history, packs it, clones it and searches it.
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.org
export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.org
git init -q -b main project
awk -v rows=150000 -f table.awk | split -l 1000 - project/part-
for n in $(seq 12); do
    sed -i "s/,city$n,/,town$n,/" project/part-*
    git -C project add .
    git -C project commit -q -m "Rename city $n"
done
git -C project gc -q
git clone -q --no-local project clone
git -C clone log --oneline --stat -S town7, >found.txt
