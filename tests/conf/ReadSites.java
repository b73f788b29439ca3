import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.mapred.JobConf;

/** For each folder under args[0], writes what Hadoop reads from its site files to answer.json. */
public class ReadSites {
  public static void main(String[] args) throws Exception {
    // Loading these registers the deprecated keys.
    new HdfsConfiguration();
    new JobConf();
    System.setProperty("user.name", "alice");
    ObjectMapper json = new ObjectMapper();
    for (File folder : new File(args[0]).listFiles()) {
      String[] keys = json.readValue(new File(folder, "keys.json"), String[].class);
      json.writeValue(new File(folder, "answer.json"), attempt(() -> read(folder, keys)));
    }
  }

  static Object read(File folder, String[] keys) {
    Configuration conf = new Configuration(false);
    for (String name : List.of("core", "hdfs", "mapred", "yarn")) {
      File file = new File(folder, name + "-site.xml");
      if (file.exists()) conf.addResource(new Path(file.getPath()));
    }
    conf.size();
    Map<String, Object> answers = new HashMap<>();
    for (String key : keys) {
      Map<String, Object> answer = new HashMap<>();
      answer.put("raw", conf.getRaw(key));
      answer.put("final", conf.getFinalParameters().contains(key));
      answer.put("text", attempt(() -> conf.get(key)));
      answer.put("int", attempt(() -> conf.getLong(key, -7)));
      answer.put("float", attempt(() -> conf.getDouble(key, -7)));
      answer.put("bool", attempt(() -> conf.getBoolean(key, true) && conf.getBoolean(key, false)));
      answer.put("bytes", attempt(() -> conf.getLongBytes(key, -7)));
      answer.put("ms", attempt(() -> conf.getTimeDuration(key, -7000, TimeUnit.MILLISECONDS)));
      answer.put("strings", attempt(() -> conf.getStringCollection(key)));
      answer.put("trimmed", attempt(() -> conf.getTrimmedStrings(key)));
      answers.put(key, answer);
    }
    return answers;
  }

  static Object attempt(Callable<Object> call) {
    try {
      return call.call();
    } catch (Exception error) {
      return "refused";
    }
  }
}
