#!/bin/sh
# A solver that tells its version, and at its first query notes its process id in ../asked and hangs.
while read -r line; do
  case $line in
    *:version*) echo "(:version \"${Z3_VERSION:-4.8.12}\")" ;;
    *check-sat*) echo $$ >>../asked && exec sleep 600 ;;
    *end-of-reply*) echo end-of-reply ;;
  esac
done
