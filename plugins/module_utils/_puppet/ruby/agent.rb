# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Whether the agent can load an identity, and the server accepts it. Nothing is written, and no catalog is compiled.

module NodeCert
  class Agent
    def initialize(settings, order)
      @settings = settings
      @timeout = order['timeout']
      @dialects = order['dialects']
    end

    # `files` names the hostprivkey, hostcert, localcacert and hostcrl to try.
    # The state is works, fails or, where the agent would first have to fetch a file, not_tried.
    def try(files, connect)
      unusable = {}
      loaded = {}
      files.each do |name, path|
        begin
          loaded[name] = load_file(name, path)
        rescue FileProblem, OpenSSL::OpenSSLError, ArgumentError, Puppet::Error => e
          unusable[name] = e.message
        end
      end
      outcome(loaded, unusable, connect).merge('unusable' => unusable)
    end

    # What the agent would put in a request. Custom attributes, which hold the challenge password, are never returned.
    def extension_requests
      attributes = read_attributes
      return { 'state' => 'missing', 'problem' => nil, 'extensions' => {}, 'has_custom_attributes' => false } unless attributes

      attributes.custom_attributes.each_key { |name| oid_of(name, 'custom_attributes') }
      extensions = attributes.extension_requests.map { |name, value| [oid_of(name, 'extension_requests'), value.to_s] }
      { 'state' => 'ok', 'problem' => nil, 'extensions' => Hash[extensions],
        'has_custom_attributes' => !attributes.custom_attributes.empty? }
    rescue StandardError, SyntaxError => e
      # A parser's message may quote the file.
      reason = e.is_a?(Refusal) || e.is_a?(FileProblem) ? e.message : attributes_problem(e)
      { 'state' => 'invalid', 'problem' => reason, 'extensions' => {}, 'has_custom_attributes' => false }
    end

    private

    # Agents before 6.14 have no client that leaves the disk alone, so their OpenSSL is asked under their rules.
    def modern?
      Puppet.version.to_i >= 6 && defined?(Puppet::HTTP::Client) && defined?(Puppet::HTTP::Service::Compiler)
    end

    def outcome(loaded, unusable, connect)
      return { 'state' => 'fails', 'message' => unusable.values.first } unless unusable.empty?
      unless connect && loaded.values_at('hostprivkey', 'hostcert', 'localcacert').all?
        return { 'state' => 'not_tried', 'message' => nil }
      end

      @settings.log.clear
      Timeout.timeout(3 * @timeout) { modern? ? ask_with_library(loaded) : ask_with_openssl(loaded) }
      { 'state' => 'works', 'message' => nil }
    rescue StandardError, Timeout::Error => e
      # When no route works, the cause is only in the log.
      { 'state' => 'fails', 'message' => (@settings.log + [e.message]).uniq.join(' ')[0, 1000] }
    end

    def load_file(name, path)
      return nil if name == 'hostcrl' && @settings.revocation == 'false'

      text = Files.read_if_there(path, name == 'hostcrl' ? Files::CRL_LIMIT : Files::MIB)
      return nil unless text

      case name
      when 'hostprivkey' then load_key(text)
      when 'hostcert' then OpenSSL::X509::Certificate.new(text)
      when 'localcacert' then modern? ? provider.load_cacerts_from_pem(text) : Pem.certificates(text)
      else modern? ? provider.load_crls_from_pem(text) : [OpenSSL::X509::CRL.new(text)]
      end
    end

    def load_key(text)
      password = Files.password(@settings['passfile'])
      modern? ? provider.load_private_key_from_pem(text, :password => password) : Pem.key(text, password)
    end

    def provider
      Puppet::X509::CertProvider.new
    end

    # An agent without a CRL downloads one first, and the rules judge the CA's.
    def ask_with_library(loaded)
      Puppet[:http_connect_timeout] = Puppet[:http_read_timeout] = @timeout
      context = Puppet::SSL::SSLProvider.new.create_context(
        :cacerts => loaded['localcacert'], :private_key => loaded['hostprivkey'], :client_cert => loaded['hostcert'],
        :crls => loaded['hostcrl'] || [], :revocation => loaded['hostcrl'] ? Puppet[:certificate_revocation] : false
      )
      client = Puppet::HTTP::Client.new(:ssl_context => context)
      url = client.create_session.route_to(:puppet, :ssl_context => context).url
      ask_for_node(@dialects['current']) do |path, headers|
        response = client.get(url + path, :headers => headers, :options => { :ssl_context => context })
        [response.code, response.body]
      end
    end

    def ask_with_openssl(loaded)
      raise Refusal, 'The certificate does not match the private key' unless loaded['hostcert'].check_private_key(loaded['hostprivkey'])

      dialect = Puppet.version.start_with?('3.') ? @dialects['older']['404'].first : @dialects['current']
      routes = @settings.server_routes
      begin
        route = routes.shift
        session = Session.new(route, @timeout, :proxy => @settings.proxy(route), :store => store_of(loaded),
                                               :certificate => loaded['hostcert'], :key => loaded['hostprivkey'])
        ask_for_node(dialect) { |path, headers| session.request('GET', path, headers, '', Files::CRL_LIMIT).to_a }
      rescue ConnectionProblem
        routes.empty? ? raise : retry
      end
    end

    def store_of(loaded)
      store = OpenSSL::X509::Store.new
      loaded['localcacert'].each { |certificate| store.add_cert(certificate) }
      return store unless loaded['hostcrl']

      store.add_crl(loaded['hostcrl'].first)
      whole_chain = @settings.revocation == 'chain' ? OpenSSL::X509::V_FLAG_CRL_CHECK_ALL : 0
      store.flags = OpenSSL::X509::V_FLAG_CRL_CHECK | whole_chain
      store
    end

    # An agent whose environment the server lacks is given the server's own.
    def ask_for_node(dialect)
      status, body = nil
      [@settings['environment'].to_s, 'production'].uniq.each do |environment|
        status, body = yield(NodeCert.proof_path(dialect, @settings['node_name_value'], environment), { 'Accept' => dialect['proof_type'] })
        break unless status == 404
      end
      raise Refusal, "Error #{status} on SERVER: #{body.to_s[0, 300]}" unless status == 200
      return if NodeCert.node_record?(dialect, body)

      raise Refusal, "The server answered with something other than the node's record, such as a web page"
    end

    def read_attributes
      path = @settings['csr_attributes']
      return nil unless path && Files.read_if_there(path)

      require 'puppet/ssl/certificate_request_attributes'
      require 'puppet/ssl/oids'
      oids = Puppet::SSL::Oids
      oids.register_puppet_oids if oids.respond_to?(:register_puppet_oids)
      Puppet::SSL::CertificateRequestAttributes.new(path).tap(&:load)
    end

    def oid_of(name, section)
      OpenSSL::ASN1::ObjectId.new(name.to_s).oid
    rescue OpenSSL::OpenSSLError
      # A misplaced line could put a secret where a name belongs.
      shown = name.to_s =~ /\App_\w{1,40}\z/ ? name : 'a key'
      raise Refusal, "#{@settings['csr_attributes']}: #{shown} under #{section} is no known name or OID"
    end

    def attributes_problem(error)
      line = error.message[/at line (\d+)/, 1]
      return "#{@settings['csr_attributes']}: line #{line} is not valid YAML" if line

      "#{@settings['csr_attributes']} must hold only the mappings custom_attributes and extension_requests, of plain values"
    end
  end

  # A portal or a maintenance page answers 200 to everything.
  def self.node_record?(dialect, body)
    !Regexp.new(dialect['proof_pattern']).match(body.to_s.dup.force_encoding('BINARY')).nil?
  end

  def self.proof_path(dialect, name, environment)
    dialect['proof_path'].sub('{name}') { escape(name) }.sub('{environment}') { escape(environment) }
  end
end
