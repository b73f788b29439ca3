package org.apache.hadoop.net;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;

/**
 * Makes a DataNode's calls come from its own loopback address. The NameNode knows a DataNode, and
 * finds its rack, by where its calls come from, and Linux would send them all from 127.0.0.1.
 */
public class NodeSocketFactory extends StandardSocketFactory {
  @Override
  public Socket createSocket() throws IOException {
    Socket socket = super.createSocket();
    socket.bind(new InetSocketAddress(System.getProperty("sandbox.node"), 0));
    return socket;
  }
}
