package healthmgr

import "testing"

func TestNumbersReadAsPeopleWriteThem(t *testing.T) {
	for x, want := range map[float64]string{0: "0", 0.354: "0.35", 9.999: "10", 12.4: "12", 999.6: "1,000", 9437: "9,440", 1234567: "1,230,000", -250: "-250"} {
		if got := Number(x); got != want {
			t.Errorf("Number(%v) = %q, want %q", x, got, want)
		}
	}
}
