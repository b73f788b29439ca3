import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.compress.*;

/** Fills a folder with SequenceFiles of each class and compression, and another with odd ones. */
public class WriteSequenceFiles {
  static class OwnCodec extends DefaultCodec {}

  static Configuration conf = new Configuration();

  public static void main(String[] folders) throws Exception {
    conf.setInt("io.seqfile.compress.blocksize", 2000);
    Writable[] many = new Writable[1200];
    for (int i = 0; i < many.length; i += 2) {
      many[i] = new Text("key \u00e9 " + i);
      many[i + 1] = new LongWritable(-i * 1000003L);
    }
    write(folders[0] + "/plain", CompressionType.NONE, null, many);
    CompressionCodec[] codecs = {
      new DefaultCodec(), new GzipCodec(), new BZip2Codec(), new SnappyCodec()
    };
    for (CompressionCodec codec : codecs) {
      String name = folders[0] + "/" + codec.getClass().getSimpleName();
      write(name + "-block", CompressionType.BLOCK, codec, many);
      write(name + "-record", CompressionType.RECORD, codec, java.util.Arrays.copyOf(many, 6));
    }
    double[] reals = {0, -0.0, 1, 0.1, 100, 0.001, 1.5e-4, 9999999, 1e7, -1.25e30, 0 / 0.0, 1 / 0.0};
    Writable[] numbers = new Writable[2 * reals.length];
    for (int i = 0; i < reals.length; i++) {
      numbers[2 * i] = new FloatWritable((float) reals[i]);
      numbers[2 * i + 1] = new DoubleWritable(reals[i]);
    }
    Writable[][] others = {
      numbers,
      {NullWritable.get(), new BytesWritable(new byte[] {0, -1, 16})},
      {new BooleanWritable(true), new ByteWritable((byte) -3)},
      {new ShortWritable((short) -300), new IntWritable(-70000)},
      {new VIntWritable(-200), new VLongWritable(1L << 40)},
    };
    for (int i = 0; i < others.length; i++) {
      write(folders[0] + "/classes-" + i, CompressionType.NONE, null, others[i]);
    }
    write(folders[1] + "/map", CompressionType.NONE, null, new Text(), new MapWritable());
    write(folders[1] + "/own-codec", CompressionType.BLOCK, new OwnCodec(), many);
  }

  static void write(String path, CompressionType type, CompressionCodec codec, Writable... items)
      throws Exception {
    try (Writer writer =
        SequenceFile.createWriter(
            conf,
            Writer.file(new Path(path)),
            Writer.keyClass(items[0].getClass()),
            Writer.valueClass(items[1].getClass()),
            Writer.syncInterval(500),
            Writer.compression(type, codec))) {
      for (int i = 0; i < items.length; i += 2) {
        writer.append(items[i], items[i + 1]);
      }
    }
  }
}
