-- name: set
update malote.fleet set held = $1 where held <> $1 returning true;
