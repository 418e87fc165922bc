//go:build interop && linux

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A capture reads the TCP traffic on the namespace's loopback. Unlike a proxy, it changes nothing and suits any server.
// It cannot see inside TLS.
type capture struct {
	socket   int
	streams  map[direction]*stream
	packets  int
	stopping atomic.Bool
	done     chan error
}

// A direction is one half of a connection. On loopback, ports are enough to tell connections apart.
type direction struct{ from, to uint16 }

type stream struct {
	firstSequence uint32
	data          []byte
	packetAt      map[int]int // the number of the packet that began at each offset
}

func startCapture() (*capture, error) {
	const bufferSize = 128 << 20
	allProtocols := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, int(allProtocols))
	if err != nil {
		return nil, fmt.Errorf("opening a packet socket: %w", err)
	}
	option := unix.SO_RCVBUFFORCE
	if unix.SetsockoptInt(socket, unix.SOL_SOCKET, option, bufferSize) != nil {
		option = unix.SO_RCVBUF // Only the machine's root may pass the system's limit.
	}
	pause := unix.NsecToTimeval(int64(10 * time.Millisecond))
	err = errors.Join(
		unix.SetsockoptInt(socket, unix.SOL_SOCKET, option, bufferSize),
		unix.SetsockoptInt(socket, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1), // Loopback shows each packet twice.
		unix.SetsockoptTimeval(socket, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &pause))
	if err != nil {
		return nil, err
	}
	c := &capture{socket: socket, streams: map[direction]*stream{}, done: make(chan error)}
	go func() { c.done <- c.read() }()
	return c, nil
}

func (c *capture) read() error {
	packet := make([]byte, 1<<17)
	for {
		lastRound := c.stopping.Load()
		size, err := unix.Read(c.socket, packet)
		switch {
		case err == nil:
			c.add(tcpSegment(packet[:size]))
		case errors.Is(err, unix.EAGAIN) && lastRound:
			return nil
		case !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR):
			return err
		}
	}
}

// tcpSegment strips the IP header. It returns nil for other protocols.
func tcpSegment(packet []byte) []byte {
	version := packet[0] >> 4
	switch {
	case version == 4 && packet[9] == unix.IPPROTO_TCP:
		return packet[4*int(packet[0]&0x0f):]
	case version == 6 && packet[6] == unix.IPPROTO_TCP:
		return packet[40:]
	}
	return nil
}

// add puts a segment where its sequence number says, so that a retransmission does no harm.
func (c *capture) add(segment []byte) {
	const synFlag = 0x02
	if segment == nil {
		return
	}
	way := direction{binary.BigEndian.Uint16(segment), binary.BigEndian.Uint16(segment[2:])}
	sequence := binary.BigEndian.Uint32(segment[4:])
	payload := segment[4*int(segment[12]>>4):]
	if segment[13]&synFlag != 0 {
		c.streams[way] = &stream{firstSequence: sequence + 1, packetAt: map[int]int{}}
		return
	}
	s := c.streams[way]
	if s == nil || len(payload) == 0 {
		return
	}
	offset := int(sequence - s.firstSequence)
	missing := max(0, offset+len(payload)-len(s.data))
	s.data = append(s.data, make([]byte, missing)...)
	copy(s.data[offset:], payload)
	c.packets++
	s.packetAt[offset] = c.packets
}

// stop returns the HTTP exchanges, in the order of their requests.
func (c *capture) stop() ([]exchange, error) {
	c.stopping.Store(true)
	if err := <-c.done; err != nil {
		return nil, err
	}
	statistics, err := unix.GetsockoptTpacketStats(c.socket, unix.SOL_PACKET, unix.PACKET_STATISTICS)
	if err != nil {
		return nil, err
	}
	if statistics.Drops > 0 {
		return nil, fmt.Errorf("the capture lost %d packets: raise net.core.rmem_max", statistics.Drops)
	}
	return exchangesIn(c.streams), nil
}
