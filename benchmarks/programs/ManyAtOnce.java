import java.util.*;
import java.util.concurrent.*;
import java.util.stream.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.examples.WordCount;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;

/** Java's client on six threads: "submit INPUT OUTPUT COUNT", or "write FOLDER COUNT". */
public class ManyAtOnce {
  interface Step {
    void take(int number) throws Exception;
  }

  public static void main(String[] args) throws Exception {
    long started = System.nanoTime();
    Configuration conf = new Configuration();
    conf.set("mapreduce.job.queuename", "parked");
    Step step;
    if (args[0].equals("submit")) {
      step = number -> submit(conf, new Path(args[1]), new Path(args[2], "" + number));
    } else {
      conf.set("dfs.client.block.write.locateFollowingBlock.initial.delay.ms", "2");
      conf.set("dfs.client.block.write.locateFollowingBlock.retries", "16");
      step = number -> write(conf, new Path(args[1], number + ".txt"));
    }
    ExecutorService threads = Executors.newFixedThreadPool(6);
    List<Future<?>> steps = new ArrayList<>();
    for (int number : IntStream.range(0, Integer.parseInt(args[args.length - 1])).toArray()) {
      steps.add(threads.submit(() -> { step.take(number); return null; }));
    }
    try {
      for (Future<?> each : steps) each.get();
    } finally {
      threads.shutdownNow();
    }
    System.out.println("{\"seconds\": " + (System.nanoTime() - started) / 1e9 + "}");
    System.in.read();  // stays, so that its memory can be read
  }

  static void submit(Configuration conf, Path input, Path output) throws Exception {
    Job job = Job.getInstance(conf, "word count");
    job.setJarByClass(WordCount.class);
    job.setMapperClass(WordCount.TokenizerMapper.class);
    job.setCombinerClass(WordCount.IntSumReducer.class);
    job.setReducerClass(WordCount.IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    FileInputFormat.addInputPath(job, input);
    FileOutputFormat.setOutputPath(job, output);
    job.submit();
  }

  static void write(Configuration conf, Path file) throws Exception {
    try (FSDataOutputStream out = FileSystem.get(conf).create(file)) {
      out.writeBytes("one line\n");
    }
  }
}
