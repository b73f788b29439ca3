import java.io.DataOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.Credentials;

/** Reads a token file, and writes it again in each of Hadoop's formats. */
public class RewriteTokens {
  public static void main(String[] args) throws Exception {
    Credentials credentials = Credentials.readTokenStorageFile(new File(args[0]), new Configuration());
    for (Credentials.SerializedFormat format : Credentials.SerializedFormat.values()) {
      try (DataOutputStream out = new DataOutputStream(new FileOutputStream(args[0] + "." + format))) {
        credentials.writeTokenStorageToStream(out, format);
      }
    }
  }
}
