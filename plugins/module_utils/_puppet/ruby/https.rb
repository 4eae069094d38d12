# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# An HTTPS client that says at which stage it failed, and never waits or reads without bound.

require 'ipaddr'
require 'socket'
require 'time'
require 'timeout'

module NodeCert
  # The stages and reasons are those of _node/https.py.
  class ConnectionProblem < StandardError
    attr_reader :stage, :reason

    def initialize(stage, reason, detail)
      super(detail)
      @stage = stage
      @reason = reason
    end
  end

  class Session
    Reply = Struct.new(:status, :body, :time, :retry_after)
    HEAD_LIMIT = 65_536
    LEGACY_SERVER_CONNECT = 0x4

    attr_reader :route, :proxy, :protocol, :chain

    # A route has a host and a port, and a proxy is [host, port, user, password].
    # Without `store` the server's chain is only recorded, to be judged later.
    def initialize(route, timeout, options = {})
      @route = route
      @timeout = timeout
      @proxy, @store, @certificate, @key = options.values_at(:proxy, :store, :certificate, :key)
      @chain = []
    end

    def address
      host.include?(':') ? "[#{host}]:#{route['port']}" : "#{host}:#{route['port']}"
    end

    def request(method, path, headers, body = '', limit = Files::MIB)
      plain = stage('connect') { TCPSocket.new(*(proxy ? proxy.first(2) : [host, route['port']])) }
      stage('proxy') { tunnel(plain) } if proxy
      channel = stage('tls_hello') { secure(plain) }
      headers = headers.merge('Connection' => 'close', 'Content-Length' => body.bytesize)
      stage('http') { exchange(channel, head("#{method} #{path}", headers) + body, limit) }
    ensure
      plain.close if plain && !plain.closed?
    end

    private

    def host
      route['host']
    end

    def head(request, headers)
      lines = ["#{request} HTTP/1.1", "Host: #{address}"] + headers.map { |name, value| "#{name}: #{value}" }
      raise ConnectionProblem.new('resolve', 'unresolved', 'that is not a host name') if lines.join =~ /[[:cntrl:]]/

      "#{lines.join("\r\n")}\r\n\r\n"
    end

    def tunnel(plain)
      headers = proxy[2] ? { 'Proxy-Authorization' => "Basic #{Pem.base64("#{proxy[2]}:#{proxy[3]}")}" } : {}
      plain.write(head("CONNECT #{address}", headers))
      status, = read_head(plain)
      return if status == 200

      raise ConnectionProblem.new('proxy', 'refused', "the proxy #{proxy[0]}:#{proxy[1]} answered #{status}")
    end

    def secure(plain)
      context = OpenSSL::SSL::SSLContext.new
      context.verify_mode = @store ? OpenSSL::SSL::VERIFY_PEER : OpenSSL::SSL::VERIFY_NONE
      @store ? context.cert_store = @store : admit_old(context)
      context.cert = @certificate
      context.key = @key
      channel = OpenSSL::SSL::SSLSocket.new(plain, context)
      channel.hostname = host if channel.respond_to?(:hostname=)
      channel.connect
      @protocol = channel.respond_to?(:ssl_version) ? channel.ssl_version : nil
      @chain = (channel.peer_cert_chain || []).first(8).map { |certificate| Pem.base64(certificate.to_der) }
      channel.post_connection_check(host) if @store
      channel
    end

    # Where we only look, a weak key or an old protocol must not hide the server. The agent's library judges those.
    def admit_old(context)
      context.security_level = 0 if context.respond_to?(:security_level=)
      context.min_version = nil if context.respond_to?(:min_version=)
      context.options = context.options.to_i | LEGACY_SERVER_CONNECT
    end

    def exchange(channel, message, limit)
      sent = Time.now.to_f
      channel.write(message)
      status, headers = read_head(channel)
      received = Time.now.to_f
      Reply.new(status, read_body(channel, headers, limit), dated(headers['date'], sent, received), headers['retry-after'])
    end

    def read_head(channel)
      text = ''.force_encoding('BINARY')
      text << channel.readpartial(1) until text.end_with?("\r\n\r\n") || text.size > HEAD_LIMIT || not_http?(text)
      first, *lines = text.split("\r\n")
      status = first[%r{\AHTTP/\S+ (\d{3})}, 1] if text.end_with?("\r\n\r\n")
      raise ConnectionProblem.new('http', 'not_http', 'the answer is not HTTP') unless status

      [status.to_i, Hash[lines.map { |line| line.split(/:\s*/, 2) }.map { |name, value| [name.downcase, value] }]]
    end

    def not_http?(text)
      text.size == 5 && text != 'HTTP/'
    end

    def read_body(channel, headers, limit)
      return read_chunks(channel, limit) if headers['transfer-encoding'] =~ /chunked/i

      length = headers['content-length'] && headers['content-length'].to_i
      require_within(length, limit) if length
      body = channel.read(length || (limit + 1)) || ''
      raise EOFError if length && body.bytesize < length

      require_within(body.bytesize, limit)
      body
    end

    def read_chunks(channel, limit)
      # Countless small chunks would leave far more garbage than the limit allows for the body.
      GC.enable
      body = ''.force_encoding('BINARY')
      while (size = channel.gets("\n", 100).to_s.to_i(16)) > 0
        require_within(body.bytesize + size, limit)
        body << channel.read(size + 2).to_s.byteslice(0, size)
      end
      body
    end

    def require_within(size, limit)
      return if size <= limit

      raise ConnectionProblem.new('http', 'too_large', "the reply exceeds the limit of #{limit / Files::MIB} MiB")
    end

    def dated(header, sent, received)
      header && { 'date' => Time.httpdate(header).to_i, 'sent' => sent, 'received' => received }
    rescue ArgumentError
      nil
    end

    def stage(name, &work)
      Timeout.timeout(@timeout, &work)
    rescue SocketError
      raise ConnectionProblem.new('resolve', 'unresolved', 'the name does not resolve')
    rescue Timeout::Error
      raise ConnectionProblem.new(name, 'timeout', 'no complete answer came in time')
    rescue OpenSSL::SSL::SSLError => e
      raise tls_problem(name, e.message)
    rescue Errno::ECONNRESET, Errno::ECONNABORTED, Errno::EPIPE
      raise ConnectionProblem.new(name, 'reset', 'the peer reset the connection')
    rescue EOFError
      raise ConnectionProblem.new(name, 'closed', 'the peer closed the connection')
    rescue SystemCallError => e
      raise ConnectionProblem.new(name, name == 'connect' ? 'refused' : 'closed', e.message.split(' - ').first.downcase)
    end

    def tls_problem(name, message)
      words = message.split(': ').last
      case message
      when /verify failed|does not match/ then ConnectionProblem.new('verify', 'unverified', words)
      when /wrong version number|unknown protocol|packet length|record layer/
        ConnectionProblem.new(name, 'not_tls', 'the peer does not speak TLS')
      when /eof|SYSCALL/i then ConnectionProblem.new(name, 'closed', 'the peer closed the connection')
      else ConnectionProblem.new(name, 'alert', words)
      end
    end
  end
end
