echo 1..2
echo "ok 1 - adds"
echo "${BREAK:+not }ok 2 - 减法"
