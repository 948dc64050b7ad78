#!/usr/bin/env bats
# Completion, as `muster complete` answers and as the shells use it in a terminal.
# shellcheck disable=SC2016 # the shells expand their own variables
# sanitizers: no

load helpers

# offers 'KIND WORD...' TYPED...
offers() {
    equal "$(muster complete -- "${@:2}" | cut -f 1 | xargs)" "$1"
}

terminal() {
    timeout 20 tmux -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&-
}

last_line_is() {
    [[ $(terminal capture-pane -p | grep . | tail -n 1) == "$1" ]]
}

# becomes TYPED LINE: a tab after what is typed gives this line, where @ marks the cursor.
becomes() {
    terminal send-keys C-u "$1" Tab @
    eventually last_line_is "> $2" || { terminal capture-pane -p | grep .; return 1; }
}

# try_shell COMMAND SET-UP
try_shell() {
    need tmux
    mkdir folder bin
    touch 'hosts of mine' folio
    install /dev/null bin/solver-of-ours
    PATH=$PWD/bin:$PATH HOME=$PWD terminal new-session -d -x 200 "exec $1"
    terminal send-keys -l "eval \"\$(muster env)\"; $2; PS1='> '"
    terminal send-keys Enter
    eventually last_line_is '>'
    becomes 'muster doc' 'muster doctor @'
    becomes 'muster pool rel' 'muster pool reload @'
    becomes 'muster net limits --local' 'muster net limits --local-ranks @'
    becomes 'muster run --cpu-bind=soc' 'muster run --cpu-bind=sockets @'
    becomes 'muster run --hostfile=hos' 'muster run --hostfile=hosts\ of\ mine @'
    becomes 'muster run -D fol' 'muster run -D folder/@'
    becomes 'muster run -w n1:2 --env A=b solver-of' 'muster run -w n1:2 --env A=b solver-of-ours @'
    becomes 'muster run bin/sol' 'muster run bin/solver-of-ours @'
    becomes 'muster run true foli' 'muster run true folio @'
    becomes 'muster sbatch --parsa' 'muster sbatch --parsable @'
    becomes 'srun --multi-p' 'srun --multi-prog @'
    becomes 'poe -pgmmodel mp' 'poe -pgmmodel mpmd @'
    becomes 'mpirun --map-b' 'mpirun --map-by @'
}

@test "bash completes commands, options, values, files and programs" {
    try_shell 'bash --norc' ". $MUSTER_SOURCE/completion/muster"
}

@test "bash-completion finds the installed script" {
    [[ -e /usr/share/bash-completion/bash_completion ]] || lacking "needs bash-completion"
    install -D -t share/bash-completion/completions "$MUSTER_SOURCE/completion/muster"
    XDG_DATA_HOME=$PWD/share try_shell 'bash --norc' '. /usr/share/bash-completion/bash_completion'
}

@test "zsh completes the same" {
    need zsh
    try_shell 'zsh -f' "fpath+=$MUSTER_SOURCE/completion; autoload compinit; compinit -u -D; compdef _muster \$(ls \$(muster env --folder))"
}

@test "every command in the tables is offered, but for those that only Muster starts" {
    local name
    muster complete --list | cut -f 1 | sort -u >commands
    while read -r name; do
        [[ $name == @(agent|bridge|complete|farm-worker|muster-rsh|node) ]] || grep " $name\$" commands
    done < <(grep -rhoP '\{"\K[a-z-]+(?=", (command|net|pool)_\w+\})' "$MUSTER_SOURCE/launcher" --include '*.c')
    contains "$(<commands)" "muster reserve create"
}

@test "every option in a command's help is offered" {
    local command
    while read -r -a command; do
        "${command[@]}" --help | sed '/^Accepted, since\|^Refused/,$d' | grep -oP '^ {2,6}\K-\S+( -\S+)*' |
            tr ' ' '\n' | sed 's/[[=,].*//' | sort -u >described
        muster complete -- "${command[@]:1}" - | cut -f 1 | sort -u >offered
        equal "${command[*]}: $(comm -23 described offered)" "${command[*]}: "
        grep -qx -e --help offered
    done < <(muster complete --list | cut -f 1 | uniq)
}

@test "what is offered depends on the place in the line" {
    offers 'words drain resume add remove' nodes ''
    offers 'words create list delete' reserve ''
    offers 'words job' scontrol show j
    offers 'words -map-by' mpirun -map-b
    offers 'words all none' run --stdin ''
    offers 'words' run -n ''
    offers 'programs' run -n 2 -l ''
    offers 'files' run ./program --
    offers 'words --chdir' run ./program : --chd
    offers 'words -labelio' poe ./program -labe
    offers 'words --reason' nodes drain n1 --rea
    offers 'files' farm ''
    offers 'words' srun --x1 # which is refused
    SLURM_NTASKS=many offers 'words --label' srun --lab
}

@test "completion runs nothing that is typed" {
    local command
    printf '#!/bin/sh\ntouch %s/ran\n' "$PWD" >program
    chmod +x program
    while read -r -a command; do
        muster complete -- "${command[@]:1}" ./program '' >/dev/null
    done < <(muster complete --list | cut -f 1 | uniq)
    equal "$(ls)" program
}
