name: t # has no spout
