import java.io.File;
import java.io.OutputStream;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobContext;

/**
 * Adds files of several blocks to the HDFS folder args[1]. Then has Hadoop's JobSubmitter write
 * the split files beside each job.xml under the local folder args[0].
 */
public class WriteSplits {
  public static void main(String[] args) throws Exception {
    FileSystem hdfs = FileSystem.get(new JobConf());
    for (String name : new String[] {"blocks", "blocks.gz", "blocks.bz2"}) {
      try (OutputStream out = hdfs.create(new Path(args[1], name), false, 4096, (short) 1, 1 << 20)) {
        out.write(new byte[2_200_000 + name.length()]);
      }
    }

    Class<?> submitter = Class.forName("org.apache.hadoop.mapreduce.JobSubmitter");
    Constructor<?> constructor = submitter.getDeclaredConstructors()[0];
    Method writeSplits = submitter.getDeclaredMethod("writeSplits", JobContext.class, Path.class);
    constructor.setAccessible(true);
    writeSplits.setAccessible(true);
    for (File folder : new File(args[0]).listFiles()) {
      Job job = Job.getInstance(new JobConf(new Path(folder + "/job.xml")));
      writeSplits.invoke(constructor.newInstance(hdfs, null), job, new Path(folder.toURI()));
    }
  }
}
