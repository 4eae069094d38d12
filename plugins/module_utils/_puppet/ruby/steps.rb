# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# The steps of a repair, as far as they are the same on every platform. step_types.py describes the order.
#
# The order also has `quarantine`, the repair's folder. Nothing is written outside it.

module NodeCert
  class Commands
    REQUEST = 'request.pem'.freeze

    def initialize(order)
      @order = order
      @examined = order['settings']
      @staged = Hash[order['files'].map { |file| [file['setting'], file['staged']] }]
    end

    # Checks the way to the CA, sees how large its CRL is, and for an identity makes a key and a request.
    def prepare
      raise Refusal, "#{ca.session.address} is no use as a CA: #{ca.bundle['problem']}." unless ca.bundle['certificates']

      sizes = { 'hostcrl' => @staged['hostcrl'] && size_of_crl }
      return { 'keep' => {}, 'sizes' => sizes, 'result' => { 'changed' => false } } unless @order['identity']

      key, key_sha256, request = Request.new(@order, ca.dialect['bare_facts']).make
      certificate_size = [request.bytesize, File.size?(@examined['hostcert']).to_i].max
      {
        'keep' => { @staged['hostprivkey'] => key, REQUEST => request },
        'sizes' => sizes.merge('hostprivkey' => key.bytesize, 'hostcert' => certificate_size),
        'result' => { 'changed' => true, 'quarantine' => @order['quarantine'], 'key_sha256' => key_sha256,
                      'request' => @order['hand_over'] ? request : nil }
      }
    end

    def submit
      name = @examined['certname']
      request = Files.read(kept(REQUEST))
      reply = ca.submit(name, request)
      return {} if reply.status == 200 || holds_key?(name, Pem.request_summary(request)['key_sha256'])

      # The body of any other answer may quote the request, challenge password included.
      taken = reply.body.include?('already has') ? ' It holds another for this name.' : ''
      raise Refusal, "The CA refused the request with HTTP #{reply.status}.#{taken}"
    end

    # Stages the bundle, puppet.conf and a fresh CRL, as far as they are to be replaced. The agent's library then tries
    # the staged files, together with those that stay.
    def prove
      files = Hash[Agent::FILES.map { |name| [name, @staged[name] ? kept(@staged[name]) : @examined[name]] }]
      stage('localcacert', @order['bundle']) if @staged['localcacert']
      @order['launch']['command_line']['config'] = stage('config', edited_config) if @staged['config']
      stage('hostcrl', fresh_crl(files)) if @staged['hostcrl']
      outcome = Agent.new(settings, @order).try(files, true)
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

    def kept(name)
      File.join(@order['quarantine'], name)
    end

    # Returns the path.
    def stage(setting, content)
      kept(@staged[setting]).tap { |path| File.open(path, 'wb', 0o600) { |file| file.write(content) } }
    end

    def ca(credential = {})
      @ca ||= begin
        store = OpenSSL::X509::Store.new
        Pem.certificates(@order['bundle']).each { |certificate| store.add_cert(certificate) }
        # Only the library knows the proxy's password, and it takes a second to load.
        proxy = @order['ca']['has_proxy'] ? settings.proxy(@order['ca']) : nil
        session = Session.new(@order['ca'], @order['timeout'], credential.merge(:store => store, :proxy => proxy))
        Ca.new(session, @order['dialects'])
      end
    end

    # The CA may refuse and keep the request all the same.
    def holds_key?(name, key_sha256)
      pending = ca.request(name)['request']
      return pending['key_sha256'] == key_sha256 if pending

      signed = ca.certificate(name)['certificates']
      signed && Pem.key_sha256(Pem.decode_certificate(signed.first).public_key) == key_sha256
    end

    # Nil from an old master, which gives its CRL only to a client with a certificate.
    def size_of_crl
      reply = ca.get('certificate_revocation_list', 'ca', Files::CRL_LIMIT)
      reply.status == 200 ? reply.body.bytesize : nil
    end

    def fresh_crl(files)
      key = Pem.key(Files.read(files['hostprivkey']), Files.password(@examined['passfile']))
      credential = { :certificate => Pem.certificates(Files.read(files['hostcert'])).first, :key => key }
      reply = ca(credential).get('certificate_revocation_list', 'ca', Files::CRL_LIMIT)
      raise Refusal, "The CA answered HTTP #{reply.status} when asked for its CRL." unless reply.status == 200

      crls = Pem.crls(reply.body)
      await(crls.map(&:last_update).max)
      crls.map(&:to_pem).join
    end

    # A CRL is dated to the second, and an agent that lags at all refuses one from its future.
    def await(moment)
      lag = moment - Time.now
      raise Refusal, "The CA's CRL lies #{lag.round} s in this node's future. Fix the clock first." if lag > @order['max_lag']

      sleep(lag) if lag > 0
    end

    # By the editor of `puppet config set`, which keeps every other line.
    def edited_config
      require 'puppet'
      require 'puppet/settings/ini_file'
      require 'stringio'
      original = Files.read_if_there(@examined['config']) || "[main]\n"
      return original if @order['edits'].empty?

      file = StringIO.new(original.dup.force_encoding('BINARY'))
      Puppet::Settings::IniFile.update(file) do |config|
        @order['edits'].each { |edit| config.set(edit['section'], edit['name'], edit['value']) }
      end
      # The editor ends each line with LF alone.
      original.include?("\r\n") ? file.string.gsub(/\r?\n/, "\r\n") : file.string
    end
  end
end
