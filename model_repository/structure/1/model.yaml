format: 1
sys: {model: sys, version: -1}
# Without it, a table's text comes as paragraphs.
find_tables: true
# Whether rows that do not add up to a running balance get the warning balance_mismatch.
check_balances: true
