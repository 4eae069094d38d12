# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# What a module can ask of this script. The order and the answer are JSON. All of it is written for Ruby 1.9.3.

module NodeCert
  class Commands
    IDENTITY_FILES = %w[hostprivkey hostcert localcacert hostcrl].freeze

    def initialize(order)
      @order = order
      @timeout = order['timeout']
    end

    # The agent's own word on its settings, and on whether it can connect.
    # With `gather`, the answer has the rest of the evidence too. Without, it has the proxies, for the probe alone.
    def ask
      config = describe_config
      answer = { 'config' => config, 'digests' => digests(config['settings']) }
      answer.merge!(@order['gather'] ? Evidence.new(settings, config, @order).gather : for_the_probe(config))
      connect = @order['authority'] && !stalled?(answer)
      files = Hash[IDENTITY_FILES.map { |name| [name, config['settings'][name]] }]
      verdict = agent.try(files, connect).merge(LastRun.new(settings).outcome)
      destination = Destination.new(settings, config, @order).examine
      answer['destination'] = destination if destination
      answer.merge('agent' => verdict, 'extension_requests' => CsrAttributes.new(settings).extension_requests)
    rescue InvalidConfig => e
      { 'config' => { 'state' => 'invalid', 'problem' => e.message.chomp('.'), 'line' => e.line } }
    rescue FileProblem => e
      { 'config' => { 'state' => 'unreadable', 'problem' => e.message } }
    end

    # Checks the way to the CA, sees how large its CRL is, and for an identity makes a key and a request.
    def prepare
      raise Refusal, "#{ca.session.address} is no use as a CA: #{ca.bundle['problem']}." unless ca.bundle['certificates']

      made = @order['identity'] ? Request.new(@order, ca.dialect['bare_facts']).make : {}
      crl = @order['measure_crl'] && ca.get('certificate_revocation_list', 'ca', Files::CRL_LIMIT)
      made.merge('crl_bytes' => crl && crl.status == 200 ? crl.body.bytesize : nil)
    end

    def submit
      name = @order['settings']['certname']
      request = Files.read(@order['request_file'])
      reply = ca.submit(name, request)
      return {} if reply.status == 200 || holds_key?(name, Pem.request_summary(request)['key_sha256'])

      # The body of any other answer may quote the request, challenge password included.
      taken = reply.body.include?('already has') ? ' It holds another for this name.' : ''
      raise Refusal, "The CA refused the request with HTTP #{reply.status}.#{taken}"
    end

    # Has the agent's library try files that are not in place yet. With `crl_file`, a fresh CRL is stored there first.
    def prove
      files = @order['files']
      use_edited_config(files.delete('config')) if files['config']
      download_crl(files) if @order['crl_file']
      outcome = agent.try(files, true)
      if outcome['classifier'] && @order['needs_classifier']
        raise Refusal, "The new server's classifier fails. #{outcome['classifier']} " \
                       'If it only lacks the facts of a first run, add: nodecert_ignore: [server_fails]'
      end
      return {} if outcome['state'] == 'works'

      raise Refusal, "The agent does not work with these files: #{outcome['message'] || 'one is missing'}"
    end

    private

    def settings
      @settings ||= Settings.new(@order['launch'])
    end

    def use_edited_config(copy)
      NodeCert.edit_config(@order['settings']['config'], @order['edits'], copy)
      @order['launch']['command_line']['config'] = copy
    end

    def agent
      Agent.new(settings, @order)
    end

    def describe_config
      described = settings.describe
      Values.new(settings).check
      others = @order.fetch('other_ssldirs', []).reject { |folder| File.identical?(folder, described['ssldir']) }
      { 'state' => 'ok', 'settings' => described, 'version' => Puppet.version, 'stray_ssldirs' => others,
        'ca_routes' => settings.ca_routes, 'server_routes' => settings.server_routes,
        'written_paths' => settings.written_paths }
    end

    # A repair begins only if these files are still the same.
    def digests(paths)
      files = paths.values_at('hostprivkey', 'hostcert') + [settings.path]
      Hash[files.map { |path| [path, Files.digest(path)] }]
    end

    def for_the_probe(config)
      routes = (config['ca_routes'] + config['server_routes']).uniq
      proxies = routes.map { |route| ["#{route['host']}:#{route['port']}", settings.proxy(route)] }
      { 'proxies' => Hash[proxies], 'links' => @order['links_from'].flat_map { |route| links_of(route) },
        'keys' => @order['opens_keys'] ? Evidence.new(settings, config, @order).keys : nil }
    end

    def links_of(route)
      session = Session.new(route, @timeout, :proxy => settings.proxy(route))
      session.request('GET', '/status/v1/simple', 'Accept' => '*/*')
      session.chain.drop(1)
    rescue ConnectionProblem
      session.chain.drop(1)
    end

    # Puppet's client would wait for such a server, or read from it, without bound.
    def stalled?(answer)
      handshake = answer['server_handshake'] || answer['ca_handshake']
      @order['is_stalled'] || (handshake && %w[timeout too_large not_http].include?(handshake['reason']))
    end

    def ca(credential = {})
      @ca ||= begin
        store = OpenSSL::X509::Store.new
        Pem.certificates(@order['bundle']).each { |certificate| store.add_cert(certificate) }
        # Only the library knows the proxy's password, and it takes a second to load.
        proxy = @order['ca']['has_proxy'] ? settings.proxy(@order['ca']) : nil
        Ca.new(Session.new(@order['ca'], @timeout, credential.merge(:store => store, :proxy => proxy)), @order['dialects'])
      end
    end

    # The CA may refuse and keep the request all the same.
    def holds_key?(name, key_sha256)
      pending = ca.request(name)['request']
      return pending['key_sha256'] == key_sha256 if pending

      signed = ca.certificate(name)['certificates']
      signed && Pem.key_sha256(Pem.decode_certificate(signed.first).public_key) == key_sha256
    end

    def download_crl(files)
      # Old masters give their CRL only to a client with a certificate.
      key = Pem.key(Files.read(files['hostprivkey']), Files.password(@order['settings']['passfile']))
      credential = { :certificate => Pem.certificates(Files.read(files['hostcert'])).first, :key => key }
      reply = ca(credential).get('certificate_revocation_list', 'ca', Files::CRL_LIMIT)
      raise Refusal, "The CA answered HTTP #{reply.status} when asked for its CRL." unless reply.status == 200

      crls = Pem.crls(reply.body)
      await(crls.map(&:last_update).max)
      File.open(@order['crl_file'], 'wb', 0o600) { |file| file.write(crls.map(&:to_pem).join) }
    end

    # A CRL is dated to the second, and an agent that lags at all refuses one from its future.
    def await(moment)
      lag = moment - Time.now
      raise Refusal, "The CA's CRL lies #{lag.round} s in this node's future. Fix the clock first." if lag > @order['max_lag']

      sleep(lag) if lag > 0
    end
  end

  # JSON takes only valid UTF-8, and a certificate or an error may hold any bytes.
  def self.as_text(value)
    case value
    when Hash then Hash[value.map { |key, each| [as_text(key), as_text(each)] }]
    when Array then value.map { |each| as_text(each) }
    when String then value.dup.force_encoding('UTF-8').encode('UTF-16LE', :invalid => :replace).encode('UTF-8')
    else value
    end
  end

  def self.answer(order)
    Commands.new(order).public_send(order['command'])
  rescue Refusal, FileProblem, InvalidConfig => e
    { 'error' => e.message }
  rescue ConnectionProblem => e
    { 'error' => "The node's connection to its server failed at #{e.stage}: #{e.message}." }
  rescue StandardError, ScriptError, SystemExit => e
    # The message of a NameError prints the object, which may hold a password.
    { 'error' => "#{e.class}: #{e.is_a?(NameError) ? e.name : e.message[0, 300]}" }
  end

  # The order comes in parts, each as base64 JSON.
  def self.main(*parts)
    output = STDOUT.dup
    # Puppet and Ruby warn of much, in any amount.
    [STDOUT, STDERR].each { |stream| stream.reopen(File::NULL, 'w') }
    order = parts.map { |part| JSON.parse(part.unpack('m').first.force_encoding('UTF-8')) }.reduce(:merge)
    output.puts(JSON.generate(as_text(answer(order)), :ascii_only => true))
    output.flush
    # Tearing down Puppet's objects takes a tenth of the whole run.
    exit!(0)
  end
end
