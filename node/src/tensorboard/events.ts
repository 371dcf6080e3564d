// TensorBoard's file format: Event protocol buffers, each framed as a TFRecord.
// The field numbers are those of TensorFlow's event.proto, summary.proto and tensor.proto.
import {buf as crc32c} from 'crc-32/crc32c';
// eslint-disable-next-line @typescript-eslint/no-require-imports -- the module is the class
import Pbf = require('pbf');

type Fields = (message: Pbf) => void;

const DT_FLOAT = 1;

function nest(parent: Pbf, field: number, fields: Fields): void {
  parent.writeMessage(field, (_, message) => fields(message as Pbf), undefined);
}

function checksum(bytes: Uint8Array): Buffer {
  const crc = crc32c(bytes);
  const masked = Buffer.alloc(4);
  masked.writeUInt32LE((((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0);
  return masked;
}

function record(fields: Fields): Buffer {
  const event = new Pbf();
  event.writeDoubleField(1, Date.now() / 1000);
  fields(event);
  const body = event.finish();
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(body.length));
  return Buffer.concat([length, checksum(length), body, checksum(body)]);
}

export interface Label {
  tag: string;
  step: number;
  description?: string;
}

function summaryRecord({tag, step, description}: Label, plugin: string, contents: Fields): Buffer {
  return record((event) => {
    event.writeVarintField(2, step);
    nest(event, 5, (summary) => nest(summary, 1, (value) => {
      value.writeStringField(1, tag);
      contents(value);
      nest(value, 9, (metadata) => {
        nest(metadata, 1, (pluginData) => pluginData.writeStringField(1, plugin));
        if (description) metadata.writeStringField(3, description);
      });
    }));
  });
}

/** The first record of every file. */
export function versionRecord(): Buffer {
  return record((event) => event.writeStringField(3, 'brain.Event:2'));
}

export function scalarRecord(label: Label, scalar: number): Buffer {
  return summaryRecord(label, 'scalars', (value) => value.writeFloatField(2, scalar));
}

export type Bucket = [left: number, right: number, count: number];

export function histogramRecord(label: Label, buckets: Bucket[]): Buffer {
  return summaryRecord(label, 'histograms', (value) => nest(value, 8, (tensor) => {
    tensor.writeVarintField(1, DT_FLOAT);
    nest(tensor, 2, (shape) => {
      for (const size of [buckets.length, 3]) nest(shape, 2, (dimension) => dimension.writeVarintField(1, size));
    });
    tensor.writeBytesField(4, new Uint8Array(Float32Array.from(buckets.flat()).buffer));
  }));
}
