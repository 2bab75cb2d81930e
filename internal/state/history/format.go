package history

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"
)

// formatDir carries the format's version. Another format gets another folder, so a rollback finds its own.
const formatDir = "v1"

// line is one line of a file, with one field set. Names hold for the answers that follow, and a
// publication belongs to the answer before it.
type line struct {
	Names     *Names       `json:"names,omitempty"`
	Answer    *Answer      `json:"answer,omitempty"`
	Published *Publication `json:"published,omitempty"`
}

func appendLine(text []byte, l line) []byte {
	out := bytes.NewBuffer(text)
	// These types hold nothing that JSON refuses.
	_ = json.NewEncoder(out).Encode(l)
	return out.Bytes()
}

// appendAnswer appends an answer that follows last, which is nil at the start of a file.
func appendAnswer(text []byte, last, a *Answer) []byte {
	if last == nil || !last.Names.equal(a.Names) {
		text = appendLine(text, line{Names: &a.Names})
	}
	return appendLine(text, line{Answer: a})
}

func encode(answers []*Answer) (text []byte) {
	var last *Answer
	for _, a := range answers {
		text, last = appendAnswer(text, last, a), a
	}
	return text
}

// timeOf returns the time of an answer that is no gap, without the cost of decoding it.
func timeOf(text []byte) (at time.Time, found bool) {
	text, found = bytes.CutPrefix(text, []byte(`{"answer":{"at":"`))
	stamp, rest, _ := bytes.Cut(text, []byte(`"`))
	found = found && !bytes.HasPrefix(rest, []byte(`,"gap"`)) && at.UnmarshalText(stamp) == nil
	return at, found
}

// upTo cuts the text after the first change that is later than at.
func upTo(text []byte, at time.Time) []byte {
	end := 0
	for l := range bytes.Lines(text) {
		end += len(l)
		if t, found := timeOf(l); found && t.After(at) && !bytes.Contains(l, []byte(`,"decided":"`)) {
			break
		}
	}
	return text[:end]
}

// decode returns the answers from the last one before since on.
func decode(text []byte, since time.Time) ([]*Answer, error) {
	lines := slices.Collect(bytes.Lines(text))
	for i, l := range slices.Backward(lines) {
		if at, found := timeOf(l); found && at.Before(since) {
			names := i
			for names > 0 && !bytes.HasPrefix(lines[names], []byte(`{"names"`)) {
				names--
			}
			lines = append([][]byte{lines[names]}, lines[i:]...)
			break
		}
	}
	var answers []*Answer
	var names Names
	for _, text := range lines {
		var l line
		switch err := json.Unmarshal(text, &l); {
		case err != nil:
			return answers, err
		case l.Names != nil:
			names = *l.Names
		case l.Answer != nil:
			l.Answer.Names = names
			answers = append(answers, l.Answer)
		case l.Published != nil && len(answers) > 0:
			last := answers[len(answers)-1]
			last.Published = append(last.Published, *l.Published)
		}
	}
	if len(answers) == 0 {
		return nil, errors.New("it holds no answer")
	}
	return answers, nil
}

// codec reads and writes gzip members. Each write is one, so each has a checksum, and zcat reads the file.
type codec struct {
	fast, tight *gzip.Writer
	reader      gzip.Reader
	scratch     bytes.Buffer
}

// compress returns bytes that last until the codec's next call.
func (c *codec) compress(text []byte) []byte {
	if c.fast == nil {
		c.fast, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed)
		c.tight = gzip.NewWriter(nil)
	}
	// The tighter level costs more to reset than a short text does to compress.
	writer := c.tight
	if len(text) < 2*blockSize {
		writer = c.fast
	}
	c.scratch.Reset()
	writer.Reset(&c.scratch)
	// A bytes.Buffer takes every write.
	_, _ = writer.Write(text)
	_ = writer.Close()
	return c.scratch.Bytes()
}

// expand returns the text of the members before the first that is damaged, and how many those are.
func (c *codec) expand(packed []byte) (text []byte, members int, err error) {
	out := &c.scratch
	out.Reset()
	for in := bytes.NewReader(packed); in.Len() > 0; members++ {
		good := out.Len()
		if err = c.reader.Reset(in); err == nil {
			c.reader.Multistream(false)
			_, err = io.Copy(out, &c.reader)
		}
		if err != nil {
			return bytes.Clone(out.Bytes()[:good]), members, err
		}
	}
	return bytes.Clone(out.Bytes()), members, nil
}
