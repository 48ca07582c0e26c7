package stored

// A stage is some input, and all the lines that it leads to. Stored positions point into the input, so the first two
// stages can never change.
type stage struct {
	visits []visit
	lines  string
}

// farAhead is the only record of a second split. Event time moves after a restore only if that split's has been kept.
func farAhead() visit { return visit{"zed", 600, 0} }

// beforeSavepoint takes event time to minute 12.
func beforeSavepoint() stage {
	return stage{[]visit{{"ann", 1, 1}, {"bob", 2, 2}, {"dan", 2, 4}, {"ann", 12, 8}}, `
		kinds zed is new | kinds ann is new | kinds bob is new | kinds dan is new | kinds ann is intact
		expiring zed 1 | expiring ann 1 | expiring bob 1 | expiring dan 1 | expiring ann 2
		reduce zed {zed 600 0} | reduce ann {ann 1 1} | reduce bob {bob 2 2} | reduce dan {dan 2 4} | reduce ann {ann 12 9}
		tumbling ann 0..10 1 | tumbling bob 0..10 2 | tumbling dan 0..10 4
		sliding ann -10..10 1 | sliding bob -10..10 2 | sliding dan -10..10 4
		session ann 1..6 1 | session bob 2..7 2 | session dan 2..7 4
		topic 0 ann | topic 1 bob | topic 2 dan | topic 3 ann
		python-count ann 1 | python-count bob 1 | python-count dan 1 | python-count ann 2`}
}

// beforeCheckpoint comes while the sinks are away. The savepoint reads it again, and the checkpoint has its lines in
// transactions, so both lead to the same output.
func beforeCheckpoint() stage {
	return stage{[]visit{{"bob", 13, 16}}, `
		kinds bob is intact | expiring bob 2 | reduce bob {bob 13 18} | topic 4 bob | python-count bob 2`}
}

// afterRestore has a record that is late for its session, in time to update its tumbling window, and left out of the
// first of its sliding ones. Then event time passes dan's expiry, and at last all that is open but zed's.
func afterRestore() []stage {
	return []stage{{nil, `
		python-window ann from names/default | python-window bob from names/default | python-window dan from names/default
		python-window ann from names/default | python-window bob from names/default`,
	}, {[]visit{{"ann", 3, 32}, {"ann", 14, 64}, {"cat", 23, 128}}, `
		kinds ann is intact | kinds ann is intact | kinds cat is new
		expiring ann 3 | expiring ann 4 | expiring cat 1
		reduce ann {ann 3 41} | reduce ann {ann 14 105} | reduce cat {cat 23 128}
		timers ann 16 | timers bob 17 | timers dan 17 | timers ann 18
		tumbling ann 0..10 33 again | tumbling ann 10..20 72 | tumbling bob 10..20 16
		sliding ann 0..20 105 | sliding bob 0..20 18 | sliding dan 0..20 4
		session finds record 6 of a.jsonl late | session ann 12..19 72 | session bob 13..18 16
		threes ann 1..12 41
		join ann 0..20 8+1 | join ann 0..20 8+32 | join ann 0..20 64+1 | join ann 0..20 64+32 | join bob 0..20 2+16
		topic 5 ann | topic 6 ann | topic 7 cat
		python-count ann 3 | python-count ann 4 | python-count cat 1
		python-window ann from names/default | python-window ann from names/default | python-window cat from names/default`,
	}, {[]visit{{"dan", 25, 256}, {"bob", 26, 512}, {"zed", 100, 1024}}, `
		kinds dan is intact | kinds bob is intact | kinds zed is intact
		expiring dan 1 | expiring bob 3 | expiring zed 2
		reduce dan {dan 25 260} | reduce bob {bob 26 530} | reduce zed {zed 100 1024}
		timers ann 27 | timers bob 28 | timers ann 29 | timers cat 38 | timers dan 40 | timers bob 41
		tumbling cat 20..30 128 | tumbling dan 20..30 256 | tumbling bob 20..30 512
		sliding ann 10..30 72 | sliding bob 10..30 528 | sliding cat 10..30 128 | sliding dan 10..30 256
		sliding bob 20..40 512 | sliding cat 20..40 128 | sliding dan 20..40 256
		session cat 23..28 128 | session dan 25..30 256 | session bob 26..31 512
		threes bob 2..26 530
		topic 8 dan | topic 9 bob | topic 10 zed
		python-count dan 2 | python-count bob 3 | python-count zed 1
		python-window dan from names/default | python-window bob from names/default | python-window zed from names/default`,
	}}
}
