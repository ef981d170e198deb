# Functions that scripts/lint and scripts/test share.
# shellcheck shell=bash

log() { printf '%s\n' "$*" >&2; }

has() { command -v "$1" >/dev/null; }

# Prints the name of an installed client for conda packages, or fails.
conda_client() {
    local client
    for client in micromamba mamba conda; do
        if has "$client"; then
            echo "$client"
            return
        fi
    done
    return 1
}

# conda_install FOLDER PACKAGE...
# Replaces the folder with these packages from conda-forge. A failure leaves no folder.
conda_install() {
    local folder=$1 client
    shift
    client=$(conda_client) || return 1
    rm -rf "$folder"
    if ! "$client" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
    then
        rm -rf "$folder"
        return 1
    fi
}
