//go:build interop && linux

package main

import (
	"encoding/binary"
	"testing"
)

func segment(from, to uint16, sequence uint32, payload string) []byte {
	header := make([]byte, 20)
	binary.BigEndian.PutUint16(header, from)
	binary.BigEndian.PutUint16(header[2:], to)
	binary.BigEndian.PutUint32(header[4:], sequence)
	header[12] = 5 << 4
	if payload == "" {
		header[13] = 0x02 // SYN
	}
	return append(header, payload...)
}

func TestFurthestStepSurvivesRetransmissionAndARetry(t *testing.T) {
	const head, body = "POST /clients HTTP/1.1\r\nHost: a\r\nContent-Length: 20\r\n\r\n", `{"redirect_uris":[]}`
	c := &capture{streams: map[direction]*stream{}}
	for _, s := range [][]byte{
		segment(1, 80, 99, ""), segment(80, 1, 499, ""), segment(2, 80, 0, ""), segment(80, 2, 0, ""),
		segment(1, 80, 100, head), segment(1, 80, 100, head), segment(1, 80, 100+uint32(len(head)), body),
		segment(80, 1, 500, "HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n"),
		segment(2, 80, 1, "GET /mcp HTTP/1.1\r\nHost: a\r\n\r\n"),
	} {
		c.add(s)
	}
	exchanges := exchangesIn(c.streams)
	if len(exchanges) != 2 || string(exchanges[0].rawRequest) != head+body {
		t.Fatalf("got %+v", exchanges)
	}
	if step, status := furthestStep(exchanges); step != "register" || status != "403" {
		t.Errorf("got %s %s, want register 403", step, status)
	}
}
